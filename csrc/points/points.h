/* Sums of max(epsilon - distance, 0) between weighted point sets. Plain C11, without Python.
 *
 * Pack some sets into a block, then sum two blocks into a tile. A block never changes once
 * packed, so any number of threads may read it. Nothing here checks its arguments. */
#ifndef KTESN_POINTS_H
#define KTESN_POINTS_H

#include <stdint.h>

#include "simd/simd.h"

#define KTESN_PANEL 16 /* points that go through the vector lanes together */
#define KTESN_AXES 4   /* dimensions of the cell list */

/* Set s holds point members[i] with weight weights[i] > 0, for offsets[s] <= i < offsets[s+1]. */
typedef struct {
    int64_t dims;
    const double *points; /* one row of `dims` a point */
    int64_t n_sets;
    const int64_t *offsets;
    const int32_t *members;
    const double *weights;
} ktesn_sets;

typedef struct ktesn_block ktesn_block;

/* How a panel finds the points that may be within epsilon of it; the sums are the same.
 * KTESN_AUTO lets each panel choose between cells and boxes. KTESN_DENSE filters nothing. */
typedef enum { KTESN_AUTO, KTESN_CELLS, KTESN_BOXES, KTESN_DENSE, KTESN_CODES } ktesn_path;

/* How KTESN_CODES rounds points to bytes (codes.h). Every grid gives the same sums. It filters
 * well if most coordinates lie within 64 steps of the centre, and likewise along the axes. */
#define KTESN_MAX_CODED_DIMS 16384
typedef struct {
    const double *centre;
    double step;
    int64_t n_axes;     /* of the sketch; may be 0 */
    const double *axes; /* rows of `dims`, which lengthen no vector */
    double sketch_step; /* at least step / 16 */
} ktesn_grid;

/* How blocks are laid out. Any two blocks of one epsilon can be summed, whatever their plans. */
typedef struct {
    double epsilon;
    ktesn_path path;
    const double *cell_axes; /* KTESN_AXES rows, orthonormal or zero; NULL builds no cell list */
    const ktesn_grid *grid;  /* for KTESN_CODES; it must outlive the blocks */
    int alone;               /* whether a block will meet only itself, in double precision */
} ktesn_plan;

/* Adds the share of row panels strip, strip + n_strips, ... to sums[row set][column set].
 * If rows == columns it adds a matrix H for which the sums are H plus its transpose. */
typedef struct {
    const ktesn_block *rows, *columns;
    double exponent; /* a pair weighs epsilon * (1 - distance / epsilon) ^ exponent */
    int64_t strip, n_strips;
    /* In the precision of the variant. Single precision needs ktesn_count_slots(rows) rows, with
     * zeros past those of the sets. */
    void *sums;
    int64_t stride; /* at least the column sets, if several rounded up to KTESN_STRETCH */
    const volatile int32_t *stop; /* another thread sets this to abandon the tile */
} ktesn_tile;

/* Returns 0, or -1 when out of memory. */
KTESN_DISPATCHED_TWICE(int, ktesn_sum, (const ktesn_tile *tile))

/* Whether single precision weighs the block's points to within 1e-5 of epsilon, and sums them as
 * well. If it does for both blocks, it does for their tile. */
int ktesn_fits_single(const ktesn_block *block, double exponent);

/* Returns NULL when out of memory. */
ktesn_block *ktesn_pack(const ktesn_sets *sets, const ktesn_plan *plan);
void ktesn_free(ktesn_block *block);
int64_t ktesn_count_points(const ktesn_block *block);
int64_t ktesn_count_slots(const ktesn_block *block);

#endif
