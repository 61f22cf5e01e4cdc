/* The dense part of a product of sparse vectors: the entries that many vectors have. */
#ifndef KTESN_BAGS_H
#define KTESN_BAGS_H

#include <stdint.h>

#include "simd/simd.h"

#define KTESN_STRETCH 64 /* the most columns whose sums stay in registers */

/* Row r of `sums` becomes the sum of factors[i] times the row of `dense` that starts at
 * places[i], for offsets[r] <= i < offsets[r + 1]. Both have `width` columns, a multiple of
 * KTESN_STRETCH. The result has the same bits with every instruction set. */
typedef struct {
    const double *dense;
    int64_t width, n_rows;
    const int64_t *offsets, *places;
    const double *factors;
    double *sums;
    int64_t stride; /* between the rows of sums */
} ktesn_product;

KTESN_DISPATCHED(void, ktesn_multiply, (const ktesn_product *product))

#endif
