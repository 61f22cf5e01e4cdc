/* The product, in the operations of simd/portable.h. It multiplies and then
 * adds, since a fused operation would give other bits on some CPUs. */
#include "simd/loops.h"
#include "bags.h"

enum { HELD = 8 }; /* vectors of sums that stay in registers */

TARGET void VARIANT(ktesn_multiply)(const ktesn_product *product) {
    const ktesn_product p = *product;
    for (int64_t first = 0; first < p.width; first += HELD * WIDTH) {
        for (int64_t row = 0; row < p.n_rows; row++) {
            lanes sums[HELD];
            EACH(v, HELD) sums[v] = splat(0.0);
            for (int64_t i = p.offsets[row]; i < p.offsets[row + 1]; i++) {
                const lanes factor = splat(p.factors[i]);
                const double *values = p.dense + p.places[i] + first;
                EACH(v, HELD) sums[v] = add(sums[v], mul(factor, load(values + v * WIDTH)));
            }
            EACH(v, HELD) store(p.sums + row * p.stride + first + v * WIDTH, sums[v]);
        }
    }
}
