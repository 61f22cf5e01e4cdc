/* The tile kernel: one body, compiled once for each file of lane operations that includes it.
 *
 * Each panel of row points goes through three steps:
 *   1. list the column points that may be near it (filters.h);
 *   2. weigh them against all its lanes, and add the weights to a (column set x lane) buffer;
 *   3. transpose the touched part of the buffer and add it to the rows of the lanes' sets. */
#include <math.h>
#include <string.h>

#include "filters.h"
#include "loops.h"
#include "workspace.h"

/* Turns the weights of exponent 1 into those of the tile's exponent. */
TARGET static inline lanes raise_weights(lanes weights, double epsilon, double exponent) {
    lanes base = mul(weights, splat(1 / epsilon));
    if (exponent != (double)(int64_t)exponent) {
        double values[WIDTH];
        store(values, base);
        for (int i = 0; i < WIDTH; i++) values[i] = epsilon * pow(values[i], exponent);
        return load(values);
    }
    for (int64_t left = (int64_t)exponent - 1; left; left /= 2, base = mul(base, base))
        if (left & 1) weights = mul(weights, base);
    return weights;
}

/* Adds dimensions `from` to `to` of the squared distances between a panel and a batch of points.
 * Differences, never |x|^2 + |y|^2 - 2xy: that loses half the digits where points are equal. */
TARGET static inline void add_squares(const double *panel, const double *const points[BATCH],
                                      int64_t from, int64_t to, lanes squares[BATCH][VECTORS]) {
    for (int64_t at = from * PANEL; at < to * PANEL; at += PANEL) {
        EACH(b, BATCH) {
            const lanes coordinate = splat(points[b][at]);
            EACH(v, VECTORS) {
                lanes step = sub(load(panel + at + v * WIDTH), coordinate);
                squares[b][v] = mul_add(step, step, squares[b][v]);
            }
        }
    }
}

TARGET static void weigh_listed(const workspace *w, const double *panel, int64_t count,
                                double share) {
    if (!count) return;
    const ktesn_block *columns = w->tile->columns;
    const int64_t dims = columns->dims;
    const double epsilon = columns->epsilon, exponent = w->tile->exponent;
    const int linear = exponent == 1;
    const int32_t *restrict starts = columns->starts, *restrict owners = columns->owners;
    const double *restrict counts = columns->weights, *points[BATCH];
    double *restrict buffer = w->buffer;
    uint8_t *restrict touched = w->touched;
    int32_t *restrict listed = w->listed;

    lanes squares[BATCH][VECTORS], distances[BATCH][VECTORS];
    EACH(b, 2 * BATCH) listed[count + b] = 0;
    EACH(b, BATCH) points[b] = columns->points + in_panels(listed[b], dims);
    EACH(b, BATCH)
        EACH(v, VECTORS) squares[b][v] = splat(0.0);
    add_squares(panel, points, 0, dims, squares);

    for (int64_t first = 0; first < count; first += BATCH) {
        /* Roots are slow but have a unit of their own. Spread among the dimensions of the next
         * batch, they cost almost nothing; in one burst they would stall it. */
        const int64_t next_dims = first + BATCH < count ? dims : 0;
        EACH(b, BATCH) {
            points[b] = columns->points + in_panels(listed[first + BATCH + b], dims);
            EACH(v, VECTORS) distances[b][v] = squares[b][v], squares[b][v] = splat(0.0);
        }
        EACH(b, BATCH) {
            EACH(v, VECTORS) distances[b][v] = root(distances[b][v]);
            add_squares(panel, points, next_dims * b / BATCH, next_dims * (b + 1) / BATCH, squares);
        }

        EACH(b, BATCH) {
            unsigned near = 0;
            EACH(v, VECTORS) near |= less(distances[b][v], splat(epsilon));
            if (!near || first + b >= count) continue;

            lanes weights[VECTORS];
            EACH(v, VECTORS) weights[v] = larger(sub(splat(epsilon), distances[b][v]), splat(0.0));
            if (!linear) {
                EACH(v, VECTORS) weights[v] = raise_weights(weights[v], epsilon, exponent);
            }
            const int32_t point = listed[first + b], end = starts[point + 1];
            int32_t i = starts[point];
            do {
                const lanes times = splat(share * counts[i]);
                const uint32_t owner = (uint32_t)owners[i];
                double *sums = buffer + (int64_t)owner * PANEL;
                EACH(v, VECTORS)
                    store(sums + v * WIDTH, mul_add(weights[v], times, load(sums + v * WIDTH)));
                touched[owner / WIDTH] = 1;
            } while (++i < end);
        }
    }
}

static inline int64_t list_touched_runs(const workspace *w) {
    const int64_t n_sets = w->tile->columns->n_sets;
    int32_t *restrict runs = w->runs;
    uint8_t *restrict touched = w->touched;
    int64_t count = 0;
    for (int32_t run = 0; run * WIDTH < n_sets; run++) {
        runs[count] = run * WIDTH;
        count += touched[run];
        touched[run] = 0;
    }
    return count;
}

/* Moves the touched runs out of the buffer. Returns the lanes that hold anything, a bit each. */
TARGET static unsigned transpose_runs(const workspace *w, int64_t n_runs, int64_t pitch) {
    double *restrict transposed = w->transposed;
    lanes largest[VECTORS];
    EACH(v, VECTORS) largest[v] = splat(0.0);
    for (int64_t r = 0; r < n_runs; r++) {
        double *sums = w->buffer + (int64_t)w->runs[r] * PANEL;
        EACH(v, VECTORS) {
            lanes square[WIDTH];
            EACH(i, WIDTH) {
                square[i] = load(sums + i * PANEL + v * WIDTH);
                store(sums + i * PANEL + v * WIDTH, splat(0.0));
                largest[v] = larger(largest[v], square[i]);
            }
            transpose(square);
            EACH(i, WIDTH) store(transposed + (v * WIDTH + i) * pitch + r * WIDTH, square[i]);
        }
    }
    unsigned filled = 0;
    EACH(v, VECTORS) filled |= less(splat(0.0), largest[v]) << v * WIDTH;
    return filled;
}

/* One column set, such as a query, needs no transposing: its sums are the buffer's first row. */
static inline void flush_one_set(const workspace *w, int64_t panel) {
    const ktesn_block *rows = w->tile->rows;
    const int32_t *restrict starts = rows->starts + panel * PANEL, *restrict owners = rows->owners;
    const double *restrict weights = rows->weights;
    double *restrict sums = w->tile->sums;
    const int64_t stride = w->tile->stride;
    for (int lane = 0; lane < PANEL; lane++) {
        const double sum = w->buffer[lane];
        if (sum == 0) continue;
        w->buffer[lane] = 0;
        for (int32_t i = starts[lane]; i < starts[lane + 1]; i++)
            sums[owners[i] * stride] += sum * weights[i];
    }
}

TARGET static void flush(const workspace *w, int64_t panel) {
    const int64_t n_runs = list_touched_runs(w), stride = w->tile->stride;
    if (!n_runs) return;
    /* An odd number of runs a lane keeps the lanes from falling on the same cache sets. */
    const int64_t pitch = (n_runs | 1) * WIDTH;
    const unsigned filled = transpose_runs(w, n_runs, pitch);

    const ktesn_block *rows = w->tile->rows;
    const int32_t *restrict starts = rows->starts + panel * PANEL, *restrict owners = rows->owners;
    const int32_t *restrict runs = w->runs;
    double *sums = w->tile->sums;
    for (int lane = 0; lane < PANEL; lane++) {
        if (!(filled >> lane & 1)) continue;
        const double *from = w->transposed + lane * pitch;
        for (int32_t i = starts[lane]; i < starts[lane + 1]; i++) {
            const lanes times = splat(rows->weights[i]);
            double *row = sums + owners[i] * stride;
            const double *next_row = sums + owners[i + (i + 1 < starts[PANEL])] * stride;
            for (int64_t r = 0; r < n_runs; r++) {
                const int32_t at = runs[r];
                if (WIDTH > 1) PREFETCH(next_row + at);
                store(row + at, mul_add(load(from + r * WIDTH), times, load(row + at)));
            }
        }
    }
}

TARGET static void sum_panel(workspace *w, int64_t panel) {
    const ktesn_block *rows = w->tile->rows;
    const double *points = rows->points + panel * PANEL * rows->dims;
    const int symmetric = rows == w->tile->columns;
    if (symmetric) {
        /* The transpose supplies the earlier panels, and the other half of this one. */
        const int64_t end = panel + 1 < rows->n_panels ? (panel + 1) * PANEL : rows->n_points;
        weigh_listed(w, points, list_all(w, panel * PANEL, end), 0.5);
    }
    const int64_t count = list_candidates(w, panel, symmetric ? panel + 1 : 0);
    weigh_listed(w, points, count, 1);
    if (!symmetric && !count) return;
    if (w->tile->columns->n_sets == 1) flush_one_set(w, panel);
    else flush(w, panel);
}

TARGET static int sum_strip(workspace *w) {
    const ktesn_tile *tile = w->tile;
    const int64_t n_sets = whole_panels(tile->columns->n_sets), n_panels = tile->columns->n_panels;
    const int64_t n_doubles = (2 * n_sets + WIDTH) * PANEL, n_listed = (n_panels + 1) * PANEL;
    double *scratch = new_lines(n_doubles + n_panels + n_listed + n_sets);
    if (!scratch) return -1;
    w->buffer = memset(scratch, 0, (size_t)n_sets * PANEL * sizeof(double));
    w->transposed = scratch + n_sets * PANEL;
    w->candidates = (candidate *)(scratch + n_doubles);
    w->listed = (int32_t *)(w->candidates + n_panels);
    w->panels = w->listed + n_listed;
    w->runs = w->panels + n_listed;
    w->touched = memset(w->runs + n_sets, 0, (size_t)n_sets);

    for (int64_t panel = tile->strip; panel < tile->rows->n_panels; panel += tile->n_strips) {
        if (*tile->stop) break;
        sum_panel(w, panel);
    }
    free_lines(scratch);
    return 0;
}

TARGET int KERNEL(const ktesn_tile *tile, code_filter *sift) {
    workspace w = {.tile = tile, .group = -1, .sift = sift};
    coded_points recoded = {0};
    const int failed = choose_filter(&w, &recoded) || sum_strip(&w);
    ktesn_free_codes(&recoded);
    return -failed;
}
