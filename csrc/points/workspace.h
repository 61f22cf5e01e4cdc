/* What one call of the tile kernel keeps between its panels. Include a lanes header first. */
#ifndef KTESN_WORKSPACE_H
#define KTESN_WORKSPACE_H

#include "block.h"

#define VECTORS (PANEL / WIDTH)
#define FEW_POINTS 64
#define STASH_ROWS 256
/* A run is WIDTH column sets. So many are transposed together, while they are in cache. The lanes
 * lie an odd number of lines apart, lest they evict each other. */
#define RUNS_AT_ONCE (32 * LINE / WIDTH)
#define RUN_PITCH (33 * LINE)

/* A point that many sets hold would be added to as many rows of the tile, one after another. Its
 * sums wait here instead, so that each row takes all such points at once, in registers. */
typedef struct {
    real *rows; /* laid out as the tile's; NULL where that is too narrow to gain */
    int64_t count, points[STASH_ROWS];
    int64_t *ends, *places; /* for each row of the tile, its terms */
    real *factors;
} stash;

typedef struct {
    const ktesn_tile *tile;
    /* The blocks, as this precision reads them. Double precision needs no spare slots. */
    const real *row_points, *column_points, *row_weights, *column_weights;
    const int32_t *row_slots, *column_slots;
    int64_t n_row_slots, n_column_slots;
    real *sums;
    real per_epsilon; /* rounded up, so that points epsilon apart weigh nothing */

    ktesn_path path;
    float radius_squared; /* of the box tests: epsilon, widened by all that rounding can do */
    int32_t *panels;      /* candidate panels */
    int32_t *listed;      /* candidate points, with room for two panels of padding */
    int64_t group;        /* the first of the PANEL row panels that near_group speaks of */
    unsigned near_group[FEW_POINTS]; /* for each column point, the near ones; a bit each */
    const coded_points *row_codes, *column_codes; /* on one grid */
    code_filter *sift;
    uint32_t *near_rows; /* for each listed point, the lanes that may be near it; a bit each */

    real *buffer;                  /* [column slot][lane], all zero between panels */
    uint8_t *touched;              /* for each run, whether the buffer holds anything in it */
    int32_t *runs;                 /* the first set of each touched run */
    real (*transposed)[RUN_PITCH]; /* [lane][touched run][WIDTH] */
    stash stash;
} workspace;

/* The buffer sums shares of 1, which is exact for equal points. Epsilon comes in here. */
static inline real row_weight(const workspace *w, int32_t member) {
    return w->row_weights[member] * (real)w->tile->rows->epsilon;
}

#endif
