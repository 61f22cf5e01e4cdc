/* L1 distances between rows of bytes. */
#ifndef KTESN_RANKS_H
#define KTESN_RANKS_H

#include <stdint.h>

#include "simd/simd.h"

#define KTESN_RANK_STEP 64 /* a row's width is a multiple of this */

typedef struct {
    const uint8_t *rows, *columns;
    int64_t n_rows, n_columns, width; /* 255 * width must fit in 31 bits */
    int32_t *distances;               /* n_rows by n_columns */
    const volatile int32_t *stop;     /* once this is set, the distances may be anything */
} ktesn_rank_tile;

KTESN_DISPATCHED(void, ktesn_distances, (const ktesn_rank_tile *tile))

#endif
