/* Weighted sums of dense rows, in the operations of portable.h. */
#include "loops.h"

/* A stretch is as many columns as keep their sums in registers. Rows that are padded to a multiple
 * of KTESN_STRETCH hold whole ones. */
#define HELD (8 * WIDTH > KTESN_STRETCH ? KTESN_STRETCH / WIDTH : 8)
#define STRETCH (HELD * WIDTH)

/* One stretch of `out` becomes the sum of factors[i] times the stretch at rows + places[i], or
 * gains that sum. */
TARGET static inline void sum_rows(real *out, int gains, const real *rows, const int64_t *places,
                                   const real *factors, int64_t count) {
    lanes sums[HELD];
    EACH(v, HELD) sums[v] = splat(0);
    for (int64_t i = 0; i < count; i++) {
        const lanes factor = splat(factors[i]);
        const real *row = rows + places[i];
        EACH(v, HELD) sums[v] = mul_add(factor, load(row + v * WIDTH), sums[v]);
    }
    if (gains) {
        EACH(v, HELD) sums[v] = add(sums[v], load(out + v * WIDTH));
    }
    EACH(v, HELD) store(out + v * WIDTH, sums[v]);
}
