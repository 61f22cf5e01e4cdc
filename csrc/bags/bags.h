/* The products of one block of sparse vectors, or bags, with another. */
#ifndef KTESN_BAGS_H
#define KTESN_BAGS_H

#include <stdint.h>

#include "simd/simd.h"

/* Dense rows are cut into slabs of KTESN_STRETCH columns, so that all keys' values for those lie on
 * few pages. Within a slab, rows lie this far apart, which spreads them over the cache. */
#define KTESN_PITCH (KTESN_STRETCH + 16)
/* So many dense keys are summed at a time. In single precision, there may be KTESN_SHORT_SUM such
 * groups. */
#define KTESN_GROUP 96

/* The column bags that hold a key: owners[i] with values[i], for start <= i < end. If end < 0, many
 * do, and `start` is where their values begin in each slab of `dense`. */
typedef struct {
    int64_t start, end;
} ktesn_holders;

/* Row r holds the key members[i] with factors[i], for offsets[r] <= i < offsets[r + 1]. The untyped
 * arrays have the precision of the variant. */
typedef struct {
    int64_t n_rows;
    const int64_t *offsets;
    const int32_t *members;
    const void *factors;
    const ktesn_holders *holders; /* of each of those keys */
    const int32_t *owners;
    const void *values, *dense;
    int64_t slab;  /* the values in one */
    int64_t width; /* of the rows of `dense` and `sums`: a multiple of KTESN_STRETCH */
    void *sums;
    int64_t stride;
    int upper; /* whether only the triangle on and above the diagonal is wanted */
    const volatile int32_t *stop; /* another thread sets this to abandon the product */
} ktesn_product;

/* Sets the sums. Returns 0, or -1 when out of memory. */
KTESN_DISPATCHED_TWICE(int, ktesn_multiply, (const ktesn_product *product))

#endif
