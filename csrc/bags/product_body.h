/* The product, in the operations of simd/portable.h. */
#include <stdlib.h>

#include "bags.h"
#include "simd/rows.h"

#define BAND (4 * LINE) /* rows that are finished together, while they are in cache */

/* The entries of a band's rows, parted by what their keys have among the columns. */
typedef struct {
    int64_t dense_ends[BAND + 1], listed_ends[BAND + 1];
    int64_t *places, *listed;
    real *factors;
    double *long_sums; /* a row of zeros */
} band;

static inline void part_entries(band *b, const ktesn_product *p, int64_t first, int64_t n_rows) {
    int64_t n_dense = 0, n_listed = 0, *restrict places = b->places, *restrict listed = b->listed;
    for (int64_t row = 0; row < n_rows; row++) {
        for (int64_t i = p->offsets[first + row]; i < p->offsets[first + row + 1]; i++) {
            const ktesn_holders theirs = p->holders[p->members[i]];
            places[n_dense] = theirs.start, b->factors[n_dense] = ((const real *)p->factors)[i];
            listed[n_listed] = i;
            n_dense += theirs.end<0, n_listed += theirs.end> theirs.start;
        }
        b->dense_ends[row + 1] = n_dense, b->listed_ends[row + 1] = n_listed;
    }
}

TARGET static inline void set_dense(const band *b, const ktesn_product *p, int64_t row,
                                    int64_t column, real *sums) {
    const int64_t first = b->dense_ends[row], end = b->dense_ends[row + 1];
    const int64_t most = sizeof(real) == sizeof(float) ? KTESN_SHORT_SUM : end;
    int64_t i = first;
    do {
        sum_rows(sums + column, i > first, (const real *)p->dense + column, b->places + i,
                 b->factors + i, end - i < most ? end - i : most);
    } while ((i += most) < end);
}

TARGET static inline void add_listed(const band *b, const ktesn_product *p, int64_t row,
                                     real *restrict sums) {
    const int64_t first = b->listed_ends[row], end = b->listed_ends[row + 1];
    const int too_long = sizeof(real) == sizeof(float) && end - first > KTESN_SHORT_SUM;
    const real *values = p->values;
    for (int64_t i = first; i < end; i++) {
        const ktesn_holders theirs = p->holders[p->members[b->listed[i]]];
        const real factor = ((const real *)p->factors)[b->listed[i]];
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
    double *memory = calloc((size_t)(p.width + 3 * room), sizeof(double));
    if (!memory) return -1;
    int64_t *lists = (int64_t *)(memory + p.width);
    band b = {{0}, {0}, lists, lists + room, (real *)(lists + 2 * room), memory};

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
