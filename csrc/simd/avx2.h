#include "simd.h"
#ifdef KTESN_X86
#include <immintrin.h>
#include <stdint.h>

#include "loops.h"
#include "real.h"

#define TARGET __attribute__((target("avx2,fma")))
#define VARIANT(name) NAMED(name, avx2)
#define REGISTERS 16

#ifdef SINGLE
#define WIDTH 8
#define OP(name) _mm256_##name##_ps
typedef __m256 lanes;
#else
#define WIDTH 4
#define OP(name) _mm256_##name##_pd
typedef __m256d lanes;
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
#define root_by_steps root
#define larger OP(max)
#define less(a, b) ((unsigned)OP(movemask)(OP(cmp)(a, b, _CMP_LT_OQ)))

TARGET static inline void transpose(lanes square[WIDTH]) {
    lanes pairs[WIDTH];
#ifdef SINGLE
    lanes quads[WIDTH];
    EACH(i, 4) {
        pairs[2 * i] = _mm256_unpacklo_ps(square[2 * i], square[2 * i + 1]);
        pairs[2 * i + 1] = _mm256_unpackhi_ps(square[2 * i], square[2 * i + 1]);
    }
    EACH(i, 4) {
        const int first = i / 2 * 4 + i % 2;
        quads[2 * i] = _mm256_shuffle_ps(pairs[first], pairs[first + 2], 0x44);
        quads[2 * i + 1] = _mm256_shuffle_ps(pairs[first], pairs[first + 2], 0xEE);
    }
    EACH(i, 4) {
        square[i] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x20);
        square[i + 4] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x31);
    }
#else
    EACH(i, 2) {
        pairs[i] = _mm256_unpacklo_pd(square[2 * i], square[2 * i + 1]);
        pairs[i + 2] = _mm256_unpackhi_pd(square[2 * i], square[2 * i + 1]);
    }
    EACH(i, 2) {
        square[i] = _mm256_permute2f128_pd(pairs[2 * i], pairs[2 * i + 1], 0x20);
        square[i + 2] = _mm256_permute2f128_pd(pairs[2 * i], pairs[2 * i + 1], 0x31);
    }
#endif
}

#define ROUGH_WIDTH 8
typedef __m256 rough_lanes;

#define rough_load _mm256_loadu_ps
#define rough_splat _mm256_set1_ps
#define rough_sub _mm256_sub_ps
#define rough_mul_add _mm256_fmadd_ps
#define rough_larger _mm256_max_ps
#define rough_smaller _mm256_min_ps
#define rough_less(a, b) ((unsigned)_mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_LT_OQ)))

#define rough_store _mm256_storeu_ps
#define rough_add _mm256_add_ps
#define rough_mul _mm256_mul_ps
#define rough_div _mm256_div_ps

TARGET static inline float rough_largest(rough_lanes a) {
    __m128 half = _mm_max_ps(_mm256_castps256_ps128(a), _mm256_extractf128_ps(a, 1));
    half = _mm_max_ps(half, _mm_movehl_ps(half, half));
    return _mm_cvtss_f32(_mm_max_ss(half, _mm_movehdup_ps(half)));
}

TARGET static inline rough_lanes rough_tag(rough_lanes a, uint32_t kept, const uint32_t *tags) {
    a = _mm256_and_ps(a, _mm256_castsi256_ps(_mm256_set1_epi32((int)kept)));
    return _mm256_or_ps(a, _mm256_castsi256_ps(_mm256_loadu_si256((const __m256i *)tags)));
}

#include BODY
#endif
