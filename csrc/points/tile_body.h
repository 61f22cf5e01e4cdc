/* The tile kernel, in the operations of simd/portable.h.
 *
 * Each panel of row points goes through three steps:
 *   1. list the column points that may be near it (filters.h);
 *   2. weigh them, and add the weights to a (column set x lane) buffer (weighing.h);
 *   3. transpose the touched part of the buffer and add it to the rows of the lanes' sets
 *      (flushing.h). */
#include "filters.h"
#include "weighing.h"

#include "flushing.h"

/* Steps 1 and 2 by the codes, for the column points from `first` up to `end`. */
TARGET static int64_t sift_and_weigh(const workspace *w, int64_t panel, int64_t first, int64_t end,
                                     int halved) {
    const int64_t count = w->sift(&(sifting){w->row_codes, w->column_codes, w->tile->rows->epsilon,
                                             panel, first, end, w->listed, w->near_rows});
    weigh_marked(w, panel, count, halved);
    return count;
}

TARGET static void sum_panel(workspace *w, int64_t panel) {
    const int symmetric = w->tile->rows == w->tile->columns;
    /* A symmetric tile's transpose supplies the earlier panels, and the other half of this one. */
    const int64_t own = panel * PANEL, later = symmetric ? own + PANEL : 0;
    const int64_t end = w->tile->columns->n_points, own_end = later < end ? later : end;
    int64_t count;
    if (w->path == KTESN_CODES) {
        if (symmetric) sift_and_weigh(w, panel, own, own_end, 1);
        count = sift_and_weigh(w, panel, later, end, 0);
    } else {
        if (symmetric) weigh_listed(w, panel, list_all(w, own, own_end), 1);
        count = list_candidates(w, panel, later / PANEL);
        weigh_listed(w, panel, count, 0);
    }
    if (symmetric || count) flush(w, panel);
}

/* Hands out the parts of one allocation, each on a cache line. Without memory it only counts. */
typedef struct {
    char *memory;
    int64_t used;
} arena;

static inline void *take(arena *from, int64_t count, size_t size) {
    const int64_t start = from->used;
    from->used += (count * (int64_t)size + 63) & -64;
    return from->memory ? from->memory + start : NULL;
}

/* The byte filter's points, a row each, in this precision. */
TARGET static const real *rows_of(arena *from, const coded_points *coded,
                                  const ktesn_block *block) {
    if (sizeof(real) == sizeof(double)) return (const real *)coded->points;
    const int64_t dims = block->dims, n_places = block->n_panels * PANEL;
    real *rows = take(from, n_places * real_pitch(dims), sizeof(real));
    for (int64_t place = 0; rows && place < n_places; place++) {
        real *row = rows + place * real_pitch(dims);
        for (int64_t d = 0; d < dims; d++)
            row[d] = (real)coded->points[place * row_pitch(dims) + d];
        for (int64_t d = dims; d < real_pitch(dims); d++) row[d] = 0;
    }
    return rows;
}

TARGET static void lay_out(workspace *w, arena *a) {
    const ktesn_block *rows = w->tile->rows, *columns = w->tile->columns;
    const int64_t n_slots = whole_panels(w->n_column_slots);
    w->buffer = take(a, n_slots * PANEL, sizeof(real));
    w->touched = take(a, n_slots, 1);
    if (a->memory) memset(a->memory, 0, (size_t)a->used);
    w->runs = take(a, n_slots, sizeof(int32_t));
    w->transposed = take(a, PANEL * RUN_PITCH, sizeof(real));
    w->listed = take(a, (columns->n_panels + 2) * PANEL, sizeof(int32_t));
    w->panels = take(a, (columns->n_panels + 2) * PANEL, sizeof(int32_t));
    w->near_rows = (uint32_t *)w->panels; /* no path needs both */
    if (columns->n_sets >= KTESN_STRETCH && rows->n_sets >= SHARED) {
        const int64_t n_members = rows->starts[rows->n_points];
        w->stash.rows = take(a, STASH_ROWS * w->tile->stride, sizeof(real));
        w->stash.ends = take(a, w->n_row_slots + 2, sizeof(int64_t));
        w->stash.places = take(a, n_members, sizeof(int64_t));
        w->stash.factors = take(a, n_members, sizeof(real));
    }
    if (w->path == KTESN_CODES) {
        w->row_points = rows_of(a, w->row_codes, rows);
        w->column_points = rows_of(a, w->column_codes, columns);
    }
}

TARGET static int sum_strip(workspace *w) {
    const ktesn_tile *tile = w->tile;
    arena counted = {0};
    lay_out(w, &counted);
    arena scratch = {new_lines(counted.used, 1), 0};
    if (!scratch.memory) return -1;
    lay_out(w, &scratch);
    for (int64_t panel = tile->strip; panel < tile->rows->n_panels; panel += tile->n_strips) {
        if (*tile->stop) break;
        sum_panel(w, panel);
    }
    empty_stash(w);
    gather_spare_rows(w);
    free_lines(scratch.memory);
    return 0;
}

#ifdef SINGLE
#define EITHER(in_double, in_single) in_single
#else
#define EITHER(in_double, in_single) in_double
#endif

TARGET int VARIANT(ktesn_sum)(const ktesn_tile *tile) {
    const ktesn_block *rows = tile->rows, *columns = tile->columns;
    const real inverse = (real)(1 / rows->epsilon);
    const int too_low = fma(inverse, rows->epsilon, -1) < 0;
    workspace w = {
        .tile = tile,
        .row_points = rows->EITHER(points, rough),
        .column_points = columns->EITHER(points, rough),
        .row_weights = rows->EITHER(weights, rough_weights),
        .column_weights = columns->EITHER(weights, rough_weights),
        .row_slots = rows->EITHER(owners, slots),
        .column_slots = columns->EITHER(owners, slots),
        .n_row_slots = EITHER(rows->n_sets, ktesn_count_slots(rows)),
        .n_column_slots = EITHER(columns->n_sets, ktesn_count_slots(columns)),
        .sums = tile->sums,
        .per_epsilon = too_low ? EITHER(nextafter, nextafterf)(inverse, INFINITY) : inverse,
        .group = -1,
        .sift = ktesn_best_filter(sizeof(lanes)),
    };
    coded_points recoded = {0};
    const int failed = choose_filter(&w, &recoded) || sum_strip(&w);
    ktesn_free_codes(&recoded);
    return -failed;
}
