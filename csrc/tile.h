/* The tile kernel: one body, compiled once for each file of lane operations that includes it.
 *
 * Each panel of row points goes through three steps:
 *   1. list the column points that may be near it (filters.h);
 *   2. weigh them against all its lanes, and add the weights to a (column set x lane) buffer;
 *   3. transpose the touched part of the buffer and add it to the rows of the lanes' sets. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "block.h"

#define VECTORS (PANEL / WIDTH)

/* A loop of fixed length. It must be unrolled for its arrays of vectors to live in registers. */
#ifdef __GNUC__
#define EACH(i, count) _Pragma("GCC unroll 16") for (int i = 0; i < (count); i++)
#else
#define EACH(i, count) for (int i = 0; i < (count); i++)
#endif

typedef struct {
    const ktesn_tile *tile;
    double radius_squared; /* a little above epsilon squared, so that no filter is too strict */
    int32_t *listed;       /* the candidates, with room for a panel more */
    double *buffer;        /* [column set][lane], all zero between panels */
    uint8_t *touched;      /* for each run of WIDTH column sets, whether the buffer holds any */
    int32_t *runs;         /* the first set of each touched run */
    double *transposed;    /* [lane][touched run][WIDTH] */
} workspace;

#include "filters.h"

/* Turns the weights of exponent 1 into those of the tile's exponent. */
TARGET static inline lanes raise_weights(lanes weights, double epsilon, double exponent) {
    lanes base = mul(weights, splat(1 / epsilon));
    if (exponent != floor(exponent)) {
        double values[WIDTH];
        store(values, base);
        for (int i = 0; i < WIDTH; i++) values[i] = epsilon * pow(values[i], exponent);
        return load(values);
    }
    for (int64_t left = (int64_t)exponent - 1; left; left /= 2, base = mul(base, base))
        if (left & 1) weights = mul(weights, base);
    return weights;
}

/* Differences, never |x|^2 + |y|^2 - 2xy: that loses half the digits where points are equal. */
TARGET static inline void squared_distances(const double *panel, const double *const points[BATCH],
                                            int64_t dims, lanes squares[BATCH][VECTORS]) {
    EACH(b, BATCH) EACH(v, VECTORS) squares[b][v] = splat(0.0);
    for (int64_t at = 0; at < dims * PANEL; at += PANEL) {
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
    const ktesn_block *columns = w->tile->columns;
    const int64_t dims = columns->dims;
    const double epsilon = columns->epsilon, exponent = w->tile->exponent;
    const lanes radius_squared = splat(w->radius_squared);
    const int32_t *restrict starts = columns->starts, *restrict owners = columns->owners;
    const double *restrict counts = columns->weights, *restrict coordinates = columns->points;
    double *restrict buffer = w->buffer;
    uint8_t *restrict touched = w->touched;
    int32_t *restrict listed = w->listed;

    EACH(b, BATCH) listed[count + b] = 0;
    for (int64_t first = 0; first < count; first += BATCH) {
        const double *points[BATCH];
        lanes squares[BATCH][VECTORS];
        EACH(b, BATCH) points[b] = coordinates + in_panels(listed[first + b], dims);
        squared_distances(panel, points, dims, squares);

        EACH(b, BATCH) {
            unsigned near = 0;
            EACH(v, VECTORS) near |= less(squares[b][v], radius_squared);
            if (!near || first + b >= count) continue;

            lanes weights[VECTORS];
            EACH(v, VECTORS) weights[v] = larger(sub(splat(epsilon), root(squares[b][v])), splat(0.0));
            if (exponent != 1) {
                EACH(v, VECTORS) weights[v] = raise_weights(weights[v], epsilon, exponent);
            }
            const int32_t point = listed[first + b];
            for (int32_t i = starts[point], end = starts[point + 1]; i < end; i++) {
                const lanes times = splat(share * counts[i]);
                double *sums = buffer + (int64_t)owners[i] * PANEL;
                EACH(v, VECTORS)
                store(sums + v * WIDTH, mul_add(weights[v], times, load(sums + v * WIDTH)));
                touched[(uint32_t)owners[i] / WIDTH] = 1;
            }
        }
    }
}

TARGET static void flush(const workspace *w, int64_t panel) {
    const ktesn_block *rows = w->tile->rows;
    const int64_t n_sets = w->tile->columns->n_sets;
    int32_t *restrict runs = w->runs;
    int64_t n_runs = 0;
    for (int32_t run = 0; run * WIDTH < n_sets; run++) {
        runs[n_runs] = run * WIDTH;
        n_runs += w->touched[run];
        w->touched[run] = 0;
    }
    if (!n_runs) return;

    /* An odd number of runs a lane keeps the lanes from falling on the same cache sets. */
    const int64_t pitch = (n_runs | 1) * WIDTH;
    double *restrict transposed = w->transposed;
    for (int64_t r = 0; r < n_runs; r++) {
        double *sums = w->buffer + (int64_t)runs[r] * PANEL;
        EACH(v, VECTORS) {
            lanes square[WIDTH];
            EACH(i, WIDTH) {
                square[i] = load(sums + i * PANEL + v * WIDTH);
                store(sums + i * PANEL + v * WIDTH, splat(0.0));
            }
            transpose(square);
            EACH(i, WIDTH) store(transposed + (v * WIDTH + i) * pitch + r * WIDTH, square[i]);
        }
    }

    const int32_t *starts = rows->starts + panel * PANEL;
    for (int lane = 0; lane < PANEL; lane++) {
        const double *from = transposed + lane * pitch;
        for (int32_t i = starts[lane]; i < starts[lane + 1]; i++) {
            const lanes times = splat(rows->weights[i]);
            double *row = w->tile->sums + rows->owners[i] * w->tile->stride;
            for (int64_t r = 0; r < n_runs; r++)
                store(row + runs[r], mul_add(load(from + r * WIDTH), times, load(row + runs[r])));
        }
    }
}

TARGET static void sum_panel(const workspace *w, int64_t panel) {
    const ktesn_block *rows = w->tile->rows;
    const double *points = rows->points + panel * PANEL * rows->dims;
    int64_t first = 0;
    if (rows == w->tile->columns) {
        /* The transpose supplies the earlier panels, and the other half of this one. */
        first = (panel + 1) * PANEL;
        int64_t end = first < rows->n_points ? first : rows->n_points;
        weigh_listed(w, points, list_all(w, panel * PANEL, end), 0.5);
    }
    weigh_listed(w, points, list_candidates(w, panel, first), 1);
    flush(w, panel);
}

TARGET int KERNEL(const ktesn_tile *tile) {
    const ktesn_block *columns = tile->columns;
    const int64_t n_sets = whole_panels(columns->n_sets), n_listed = (columns->n_panels + 1) * PANEL;
    const int64_t n_transposed = (n_sets + WIDTH) * PANEL;
    double *scratch = new_lines(n_sets * PANEL + n_transposed + n_listed + n_sets);
    if (!scratch) return -1;

    workspace w = {.tile = tile, .buffer = scratch, .transposed = scratch + n_sets * PANEL};
    w.radius_squared = columns->epsilon * columns->epsilon * (1 + (double)(columns->dims + 8) * DBL_EPSILON);
    w.listed = (int32_t *)(w.transposed + n_transposed);
    w.runs = w.listed + n_listed;
    w.touched = (uint8_t *)(w.runs + n_sets);
    memset(w.buffer, 0, (size_t)n_sets * PANEL * sizeof(double));
    memset(w.touched, 0, (size_t)n_sets);

    for (int64_t panel = tile->strip; panel < tile->rows->n_panels && !*tile->stop; panel += tile->n_strips)
        sum_panel(&w, panel);
    free_lines(scratch);
    return 0;
}
