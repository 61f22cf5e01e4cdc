/* The product, in the operations of simd/portable.h. */
#include <stdlib.h>

#include "bags.h"
#include "simd/rows.h"

#define BAND 128 /* rows that take their turns at a stretch of the dense values, while it is in cache */
#define AHEAD 8  /* lists that are fetched before their turn */

/* The entries of a band's rows, parted by what their keys have among the columns. */
typedef struct {
    int64_t dense_ends[BAND + 1], listed_ends[BAND + 1];
    int64_t *places;
    ktesn_holders *lists;
    real *factors, *listed_factors;
    double *long_sums; /* a row of zeros */
} band;

static inline void part_entries(band *b, const ktesn_product *p, int64_t first, int64_t n_rows) {
    int64_t n_dense = 0, n_listed = 0, *restrict places = b->places;
    for (int64_t row = 0; row < n_rows; row++) {
        for (int64_t i = p->offsets[first + row]; i < p->offsets[first + row + 1]; i++) {
            const ktesn_holders theirs = p->holders[p->members[i]];
            places[n_dense] = theirs.start, b->lists[n_listed] = theirs;
            b->factors[n_dense] = b->listed_factors[n_listed] = ((const real *)p->factors)[i];
            n_dense += 0 > theirs.end;
            n_listed += theirs.end > theirs.start;
        }
        b->dense_ends[row + 1] = n_dense, b->listed_ends[row + 1] = n_listed;
    }
}

TARGET static inline void set_dense(const band *b, const ktesn_product *p, int64_t row,
                                    int64_t column, real *sums) {
    const int64_t first = b->dense_ends[row], end = b->dense_ends[row + 1];
    const int64_t most = sizeof(real) == sizeof(float) ? KTESN_SHORT_SUM : end;
    const real *dense = (const real *)p->dense + column / KTESN_STRETCH * p->slab;
    int64_t i = first;
    do {
        sum_rows(sums + column, i > first, dense + column % KTESN_STRETCH, b->places + i,
                 b->factors + i, end - i < most ? end - i : most);
    } while ((i += most) < end);
}

TARGET static inline void add_listed(const band *b, const ktesn_product *p, int64_t row,
                                     real *restrict sums) {
    const int64_t first = b->listed_ends[row], end = b->listed_ends[row + 1];
    const int too_long = sizeof(real) == sizeof(float) && end - first > KTESN_SHORT_SUM;
    const real *values = p->values;
    for (int64_t i = first; i < end; i++) {
        const ktesn_holders theirs = b->lists[i];
        const real factor = b->listed_factors[i];
        PREFETCH_TO_READ(values + b->lists[i + AHEAD].start);
        PREFETCH_TO_READ(p->owners + b->lists[i + AHEAD].start);
        for (int64_t at = theirs.start; at < theirs.end; at++) {
            if (too_long) b->long_sums[p->owners[at]] += factor * values[at];
            else sums[p->owners[at]] += factor * values[at];
        }
    }
    for (int64_t j = 0; too_long && j < p->width; j++)
        sums[j] += (real)b->long_sums[j], b->long_sums[j] = 0;
}

TARGET int VARIANT(ktesn_multiply)(const ktesn_product *product) {
    const ktesn_product p = *product;
    int64_t room = 0;
    for (int64_t first = 0; first < p.n_rows; first += BAND) {
        const int64_t end = first + BAND < p.n_rows ? first + BAND : p.n_rows;
        if (p.offsets[end] - p.offsets[first] >= room) room = p.offsets[end] - p.offsets[first] + 1;
    }
    room += AHEAD;
    double *memory = calloc((size_t)(p.width + 5 * room), sizeof(double));
    if (!memory) return -1;
    double *const parts = memory + p.width;
    band b = {.places = (int64_t *)parts,
              .factors = (real *)(parts + room),
              .listed_factors = (real *)(parts + 2 * room),
              .lists = (ktesn_holders *)(parts + 3 * room),
              .long_sums = memory};

    for (int64_t first = 0; first < p.n_rows && !*p.stop; first += BAND) {
        const int64_t n_rows = p.n_rows - first < BAND ? p.n_rows - first : BAND;
        real *sums = (real *)p.sums + first * p.stride;
        part_entries(&b, &p, first, n_rows);
        const int64_t skipped = p.upper ? first - first % STRETCH : 0;
        for (int64_t row = 0; row < n_rows; row++)
            memset(sums + row * p.stride, 0, (size_t)skipped * sizeof(real));
        for (int64_t column = skipped; column < p.width; column += STRETCH)
            for (int64_t row = 0; row < n_rows; row++)
                set_dense(&b, &p, row, column, sums + row * p.stride);
        for (int64_t row = 0; row < n_rows; row++) add_listed(&b, &p, row, sums + row * p.stride);
    }
    free(memory);
    return 0;
}
