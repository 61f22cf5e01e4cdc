/* Moving tiles into a matrix that is far larger than the cache. */
#ifndef KTESN_MATRIX_H
#define KTESN_MATRIX_H

#include <stdint.h>

/* Element (i, j) is values[i * row_step + j * column_step]. */
typedef struct {
    const double *values;
    int64_t n_rows, n_columns, row_step, column_step;
} ktesn_view;

/* out[rows[i]][columns[j]] = tile(i, j), for ascending columns. The gaps between those columns
 * are overwritten too. Returns 0, or -1 when out of memory. */
int ktesn_place(double *out, int64_t out_stride, const ktesn_view *tile, const int64_t *rows,
                const int64_t *columns);

#endif
