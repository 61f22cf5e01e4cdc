#include "points/codes.h"
#ifdef KTESN_X86
#include <immintrin.h>

#define SIFT ktesn_sift_avx2
#define TARGET __attribute__((target("avx2")))
#define WIDTH 8
#define BATCH 4

typedef __m256i word_lanes, sum_lanes;

#define words_load(address) _mm256_loadu_si256((const __m256i *)(address))
#define words_splat(word) _mm256_set1_epi32((int)*(word))
#define sums_load words_load
#define sums_splat _mm256_set1_epi32
#define sums_sub _mm256_sub_epi32
#define sums_less(a, b)                                                                            \
    ((unsigned)_mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpgt_epi32(b, a))))
#define sums_larger _mm256_max_epi32

/* The first step would saturate at 2^15, which two products of seven bits never reach. */
TARGET static inline sum_lanes dot_add(sum_lanes sums, word_lanes a, word_lanes b) {
    const __m256i pairs = _mm256_maddubs_epi16(a, b);
    return _mm256_add_epi32(sums, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
}

#include "points/sift_body.h"
#endif
