#include "simd.h"
#ifdef KTESN_X86
#include <float.h>
#include <immintrin.h>
#include <stdint.h>

#include "loops.h"
#include "real.h"

#define TARGET __attribute__((target("avx512f")))
#define VARIANT(name) NAMED(name, avx512)
#define REGISTERS 32

#ifdef SINGLE
#define WIDTH 16
#define OP(name) _mm512_##name##_ps
typedef __m512 lanes;
#else
#define WIDTH 8
#define OP(name) _mm512_##name##_pd
typedef __m512d lanes;
#endif

#define load OP(loadu)
#define store OP(storeu)
#define stream OP(stream)
#define end_streaming _mm_sfence
#define splat OP(set1)
#define add OP(add)
#define sub OP(sub)
#define mul OP(mul)
#define mul_add OP(fmadd)
#define root OP(sqrt)
#define larger OP(max)
#ifdef SINGLE
#define less(a, b) ((unsigned)_mm512_cmp_ps_mask(a, b, _CMP_LT_OQ))
#define FIRST_HALVES _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23)
#define LAST_HALVES _mm512_add_epi32(FIRST_HALVES, _mm512_set1_epi32(8))
#else
#define less(a, b) ((unsigned)_mm512_cmp_pd_mask(a, b, _CMP_LT_OQ))
#define FIRST_HALVES _mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11)
#define LAST_HALVES _mm512_add_epi64(FIRST_HALVES, _mm512_set1_epi64(4))
#endif

#ifdef SINGLE
#define root_by_steps root
#else
/* Two of Newton's steps from 14 bits. Infinity gives NaN, which `larger(NaN, b)` turns into b. */
TARGET static inline lanes root_by_steps(lanes a) {
    const lanes inverse = _mm512_rsqrt14_pd(larger(a, splat(DBL_MIN)));
    lanes guess = mul(a, inverse), half_inverse = mul(inverse, splat(0.5));
    const lanes error = _mm512_fnmadd_pd(guess, half_inverse, splat(0.5));
    guess = mul_add(guess, error, guess);
    half_inverse = mul_add(half_inverse, error, half_inverse);
    return mul_add(_mm512_fnmadd_pd(guess, guess, a), half_inverse, guess);
}
#endif

#define zip_first(a, b) OP(permutex2var)(a, FIRST_HALVES, b)
#define zip_last(a, b) OP(permutex2var)(a, LAST_HALVES, b)
#include "zipping.h"

#define ROUGH_WIDTH 16
typedef __m512 rough_lanes;

#define rough_load _mm512_loadu_ps
#define rough_splat _mm512_set1_ps
#define rough_sub _mm512_sub_ps
#define rough_mul_add _mm512_fmadd_ps
#define rough_larger _mm512_max_ps
#define rough_smaller _mm512_min_ps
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
