/* Finishing tiles, and moving them into a matrix that is far larger than the cache. */
#ifndef KTESN_MATRIX_H
#define KTESN_MATRIX_H

#include <stdint.h>

#include "simd/simd.h"

/* Element (i, j) is values[i * row_step + j * column_step], in the precision of the variant. */
typedef struct {
    void *values;
    int64_t n_rows, n_columns, row_step, column_step;
} ktesn_view;

/* Multiplies by the outer product of the scales, which keeps a symmetric tile so. A value that
 * only rounding has taken past 1 or -1 is put back. */
KTESN_DISPATCHED_TWICE(void, ktesn_rescale,
                       (ktesn_view tile, const void *row_scales, const void *column_scales))

/* Multiplies `total` by weight * term, or adds that to it. */
KTESN_DISPATCHED_TWICE(void, ktesn_fold,
                       (ktesn_view total, ktesn_view term, double weight, int multiply))

/* The routines below need a column step of 1 in their first matrix. */

/* Adds a square's transpose to it, or else copies its upper triangle over the lower. */
KTESN_DISPATCHED_TWICE(void, ktesn_mirror, (ktesn_view tile, int adding))

/* out[rows[i]][columns[j]] = tile(i, j), for ascending columns. The gaps between those columns
 * are overwritten too. Returns 0, or -1 when out of memory. */
KTESN_DISPATCHED_TWICE(int, ktesn_place,
                       (ktesn_view out, ktesn_view tile, const int64_t *rows,
                        const int64_t *columns))

/* Some rows or columns, and those that they are copied from. NULL targets are 0, 1, ... */
typedef struct {
    int64_t count;
    const int64_t *targets, *sources;
} ktesn_moves;

/* Copies from `source` into `out`; with NULL sources of columns, whole rows. A row may be its own
 * source. Returns as ktesn_place does. */
KTESN_DISPATCHED_TWICE(int, ktesn_copy,
                       (ktesn_view out, ktesn_view source, ktesn_moves rows, ktesn_moves columns))

#endif
