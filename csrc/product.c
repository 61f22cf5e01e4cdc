#include "product.h"

#include <string.h>

#include "dispatch.h"

#ifdef __GNUC__
#define BODY __attribute__((always_inline)) static inline
#else
#define BODY static inline
#endif

/* The inner loop has a fixed length and no sum across it, so the compiler vectorises it. */
BODY void multiply(const ktesn_product *p) {
    for (int64_t first = 0; first < p->width; first += KTESN_STRETCH) {
        for (int64_t row = 0; row < p->n_rows; row++) {
            double sums[KTESN_STRETCH] = {0};
            for (int64_t i = p->offsets[row]; i < p->offsets[row + 1]; i++) {
                const double factor = p->factors[i], *values = p->dense + p->places[i] + first;
#pragma GCC unroll 32
                for (int j = 0; j < KTESN_STRETCH; j++) sums[j] += factor * values[j];
            }
            double *out = p->sums + row * p->stride + first;
#pragma GCC unroll 32
            for (int j = 0; j < KTESN_STRETCH; j++) out[j] = sums[j];
        }
    }
}

static void multiply_plain(const ktesn_product *p) { multiply(p); }

#ifdef KTESN_X86
__attribute__((target("avx2"))) static void multiply_avx2(const ktesn_product *p) { multiply(p); }
__attribute__((target("avx512f"))) static void multiply_avx512(const ktesn_product *p) {
    multiply(p);
}
#endif

ktesn_multiplier ktesn_multiplier_for(const char *instruction_set) {
#ifdef KTESN_X86
    if (!strncmp(instruction_set, "avx512", 6)) return multiply_avx512;
    if (!strncmp(instruction_set, "avx2", 4)) return multiply_avx2;
#endif
    (void)instruction_set;
    return multiply_plain;
}
