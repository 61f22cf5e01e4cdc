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

/* Two products of seven bits fit in 16, and so does the mean of two such sums. */
#define dots_add(sums, a, b, c, d)                                                                 \
    _mm256_add_epi32(sums, _mm256_madd_epi16(_mm256_avg_epu16(_mm256_maddubs_epi16(a, b),          \
                                                              _mm256_maddubs_epi16(c, d)),         \
                                             _mm256_set1_epi16(2)))

#include "points/sift_body.h"
#endif
