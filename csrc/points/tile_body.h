/* The tile kernel, in the operations of simd/portable.h.
 *
 * Each panel of row points goes through three steps:
 *   1. list the column points that may be near it (filters.h);
 *   2. weigh them, and add the weights to a (column set x lane) buffer (weighing.h);
 *   3. transpose the touched part of the buffer and add it to the rows of the lanes' sets. */
#include <string.h>

#include "filters.h"
#include "simd/loops.h"
#include "weighing.h"
#include "workspace.h"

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

/* Steps 1 and 2 by the codes, for the column points from `first` up to `end`. */
TARGET static int64_t sift_and_weigh(const workspace *w, int64_t panel, int64_t first, int64_t end,
                                     double share) {
    const int64_t count = w->sift(&(sifting){w->row_codes, w->column_codes, w->tile->rows->epsilon,
                                             panel, first, end, w->listed, w->near_rows});
    weigh_marked(w, panel, count, share);
    return count;
}

TARGET static void sum_panel(workspace *w, int64_t panel) {
    const int symmetric = w->tile->rows == w->tile->columns;
    /* A symmetric tile's transpose supplies the earlier panels, and the other half of this one. */
    const int64_t own = panel * PANEL, later = symmetric ? own + PANEL : 0;
    const int64_t end = w->tile->columns->n_points, own_end = later < end ? later : end;
    int64_t count;
    if (w->path == KTESN_CODES) {
        if (symmetric) sift_and_weigh(w, panel, own, own_end, 0.5);
        count = sift_and_weigh(w, panel, later, end, 1);
    } else {
        if (symmetric) weigh_listed(w, panel, list_all(w, own, own_end), 0.5);
        count = list_candidates(w, panel, later / PANEL);
        weigh_listed(w, panel, count, 1);
    }
    if (!symmetric && !count) return;
    if (w->tile->columns->n_sets == 1) flush_one_set(w, panel);
    else flush(w, panel);
}

TARGET static int sum_strip(workspace *w) {
    const ktesn_tile *tile = w->tile;
    const int64_t n_sets = whole_panels(tile->columns->n_sets), n_panels = tile->columns->n_panels;
    const int64_t n_doubles = (2 * n_sets + WIDTH) * PANEL, n_listed = (n_panels + 1) * PANEL;
    double *scratch = new_lines(n_doubles + n_listed + n_sets);
    if (!scratch) return -1;
    w->buffer = memset(scratch, 0, (size_t)n_sets * PANEL * sizeof(double));
    w->transposed = scratch + n_sets * PANEL;
    w->listed = (int32_t *)(scratch + n_doubles);
    w->panels = w->listed + n_listed;
    w->near_rows = (uint32_t *)w->panels; /* no path needs both */
    w->runs = w->panels + n_listed;
    w->touched = memset(w->runs + n_sets, 0, (size_t)n_sets);

    for (int64_t panel = tile->strip; panel < tile->rows->n_panels; panel += tile->n_strips) {
        if (*tile->stop) break;
        sum_panel(w, panel);
    }
    free_lines(scratch);
    return 0;
}

TARGET int VARIANT(ktesn_sum)(const ktesn_tile *tile) {
    workspace w = {.tile = tile, .group = -1, .sift = ktesn_best_filter(sizeof(lanes))};
    coded_points recoded = {0};
    const int failed = choose_filter(&w, &recoded) || sum_strip(&w);
    ktesn_free_codes(&recoded);
    return -failed;
}
