#include "simd.h"
#ifdef KTESN_X86
#include <immintrin.h>
#include <stdint.h>

#define TARGET __attribute__((target("avx512f")))
#define VARIANT(name) name##_avx512
#define REGISTERS 32
#define WIDTH 8

typedef __m512d lanes;

#define load _mm512_loadu_pd
#define store _mm512_storeu_pd
#define splat _mm512_set1_pd
#define add _mm512_add_pd
#define sub _mm512_sub_pd
#define mul _mm512_mul_pd
#define mul_add _mm512_fmadd_pd
#define root _mm512_sqrt_pd
#define larger _mm512_max_pd
#define less(a, b) ((unsigned)_mm512_cmp_pd_mask(a, b, _CMP_LT_OQ))

TARGET static inline void transpose(lanes square[WIDTH]) {
    lanes pairs[WIDTH], quads[WIDTH];
    for (int i = 0; i < 4; i++) {
        pairs[i] = _mm512_unpacklo_pd(square[2 * i], square[2 * i + 1]);
        pairs[i + 4] = _mm512_unpackhi_pd(square[2 * i], square[2 * i + 1]);
    }
    for (int i = 0; i < 4; i++) {
        quads[i] = _mm512_shuffle_f64x2(pairs[2 * i], pairs[2 * i + 1], 0x88);
        quads[i + 4] = _mm512_shuffle_f64x2(pairs[2 * i], pairs[2 * i + 1], 0xDD);
    }
    for (int i = 0; i < 4; i++) {
        square[i] = _mm512_shuffle_f64x2(quads[2 * i], quads[2 * i + 1], 0x88);
        square[i + 4] = _mm512_shuffle_f64x2(quads[2 * i], quads[2 * i + 1], 0xDD);
    }
}

#define ROUGH_WIDTH 16
typedef __m512 rough_lanes;

#define rough_load _mm512_loadu_ps
#define rough_splat _mm512_set1_ps
#define rough_sub _mm512_sub_ps
#define rough_mul_add _mm512_fmadd_ps
#define rough_larger _mm512_max_ps
#define rough_less(a, b) ((unsigned)_mm512_cmp_ps_mask(a, b, _CMP_LT_OQ))

#define rough_store _mm512_storeu_ps
#define rough_add _mm512_add_ps
#define rough_mul _mm512_mul_ps
#define rough_div _mm512_div_ps
#define rough_largest _mm512_reduce_max_ps

TARGET static inline rough_lanes rough_tag(rough_lanes a, uint32_t kept, const uint32_t *tags) {
    const __m512i bits = _mm512_and_si512(_mm512_castps_si512(a), _mm512_set1_epi32((int)kept));
    return _mm512_castsi512_ps(_mm512_or_si512(bits, _mm512_loadu_si512(tags)));
}

#include BODY
#endif
