/* The product, in the operations of simd/portable.h.
 *
 * Rows are taken some at a time. They take turns at one stretch of one group of dense keys, which
 * meanwhile stays in the first level of the cache. Then each adds the lists of its other keys. */
#include <stdlib.h>
#include <string.h>

#include "bags.h"
#include "simd/rows.h"

#define ROWS_AT_ONCE 256
#define GROUP_VALUES (KTESN_GROUP * KTESN_PITCH)       /* of a slab */
#define GROUP_ROOM (ROWS_AT_ONCE * KTESN_GROUP + LINE) /* for the entries of those rows */
#define AHEAD 8 /* lists that are fetched before their turn */

/* The entries of some rows, parted by what their keys have among the columns. */
typedef struct {
    int64_t n_rows, n_groups;
    /* Row r has places[i] and factors[i] in group g, for ends[r][g] <= i < ends[r + 1][g]. */
    int64_t *ends, *places;
    real *factors;
    /* It has lists[i] and listed_factors[i], for listed_ends[r] <= i < listed_ends[r + 1]. */
    int64_t listed_ends[ROWS_AT_ONCE + 1];
    ktesn_holders *lists;
    real *listed_factors;
    double *long_sums; /* a row of zeros */
} parted_rows;

static inline int64_t rows_from(const ktesn_product *p, int64_t first) {
    return p->n_rows - first < ROWS_AT_ONCE ? p->n_rows - first : ROWS_AT_ONCE;
}

/* Returns 0, or -1 when out of memory. */
static int make_room(parted_rows *b, const ktesn_product *p) {
    size_t most_entries = 0;
    for (int64_t first = 0; first < p->n_rows; first += ROWS_AT_ONCE) {
        const size_t count = (size_t)(p->offsets[first + rows_from(p, first)] - p->offsets[first]);
        if (count > most_entries) most_entries = count;
    }
    b->n_groups = p->slab ? (p->slab - 1) / GROUP_VALUES + 1 : 1;
    const size_t n_groups = (size_t)b->n_groups;
    b->ends = malloc(n_groups * (ROWS_AT_ONCE + 1) * sizeof(int64_t));
    b->places = malloc(n_groups * GROUP_ROOM * sizeof(int64_t));
    b->factors = malloc(n_groups * GROUP_ROOM * sizeof(real));
    b->lists = malloc((most_entries + AHEAD) * sizeof(ktesn_holders));
    b->listed_factors = malloc((most_entries + 1) * sizeof(real));
    b->long_sums = calloc((size_t)p->width, sizeof(double));
    if (!(b->ends && b->places && b->factors && b->lists && b->listed_factors && b->long_sums))
        return -1;
    for (int64_t group = 0; group < b->n_groups; group++) b->ends[group] = group * GROUP_ROOM;
    return 0;
}

static void free_room(parted_rows *b) {
    free(b->ends), free(b->places), free(b->factors);
    free(b->lists), free(b->listed_factors), free(b->long_sums);
}

static inline void part_entries(parted_rows *b, const ktesn_product *p, int64_t first) {
    const int64_t n_groups = b->n_groups;
    int64_t n_listed = 0, *restrict ends = b->ends, *restrict places = b->places;
    real *restrict factors = b->factors, *restrict listed_factors = b->listed_factors;
    ktesn_holders *restrict lists = b->lists;
    for (int64_t row = 0; row < b->n_rows; row++) {
        ends = memcpy(ends + n_groups, ends, (size_t)n_groups * sizeof(int64_t));
        const int64_t end = p->offsets[first + row + 1];
        for (int64_t i = p->offsets[first + row]; i < end; i++) {
            /* An entry is written to both places and kept in at most one, which needs no branch. */
            const ktesn_holders theirs = p->holders[p->members[i]];
            const int64_t is_dense = theirs.end < 0;
            const uint64_t group = (uint64_t)(theirs.start & -is_dense) / GROUP_VALUES;
            const int64_t at = ends[group];
            places[at] = theirs.start, lists[n_listed] = theirs;
            factors[at] = listed_factors[n_listed] = ((const real *)p->factors)[i];
            ends[group] = at + is_dense;
            n_listed += theirs.end > theirs.start;
        }
        b->listed_ends[row + 1] = n_listed;
    }
    memset(lists + n_listed, 0, AHEAD * sizeof(ktesn_holders));
}

/* Sets one stretch of the rows' sums to the product of the dense keys. */
TARGET static void set_dense(const parted_rows *b, const ktesn_product *p, int64_t column,
                             real *sums) {
    const real *dense =
        (const real *)p->dense + column / KTESN_STRETCH * p->slab + column % KTESN_STRETCH;
    const int64_t n_groups = b->n_groups, n_rows = b->n_rows, stride = p->stride;
    const int64_t *places = b->places;
    const real *factors = b->factors;
    for (int64_t group = 0; group < n_groups; group++) {
        const int64_t *ends = b->ends + group;
        for (int64_t row = 0; row < n_rows; row++, ends += n_groups)
            sum_rows(sums + row * stride, group > 0, dense, places + ends[0], factors + ends[0],
                     ends[n_groups] - ends[0]);
    }
}

TARGET static void add_listed(const parted_rows *b, const ktesn_product *p, int64_t row,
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
    parted_rows b = {0};
    const int failed = make_room(&b, &p);
    for (int64_t first = 0; !failed && first < p.n_rows && !*p.stop; first += ROWS_AT_ONCE) {
        b.n_rows = rows_from(&p, first);
        real *sums = (real *)p.sums + first * p.stride;
        part_entries(&b, &p, first);
        const int64_t skipped = p.upper ? first - first % STRETCH : 0;
        for (int64_t row = 0; row < b.n_rows; row++)
            memset(sums + row * p.stride, 0, (size_t)skipped * sizeof(real));
        for (int64_t column = skipped; column < p.width; column += STRETCH)
            set_dense(&b, &p, column, sums + column);
        for (int64_t row = 0; row < b.n_rows; row++) add_listed(&b, &p, row, sums + row * p.stride);
    }
    free_room(&b);
    return failed;
}
