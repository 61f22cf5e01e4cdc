/* What the two AVX-512 code filters share: all but dot_add. */
#include <immintrin.h>

#define WIDTH 16
#define BATCH 8

typedef __m512i word_lanes;
/* As __m512i, which has 64-bit lanes, GCC would copy every sum twice in each round of the loop. */
typedef int32_t sum_lanes __attribute__((vector_size(64)));

#define words_load _mm512_loadu_si512
#define words_splat(word) _mm512_set1_epi32((int)*(word))
#define sums_load(address) ((sum_lanes)_mm512_loadu_si512(address))
#define sums_splat(value) ((sum_lanes)_mm512_set1_epi32(value))
#define sums_sub(a, b) ((a) - (b))
#define sums_less(a, b) ((unsigned)_mm512_cmplt_epi32_mask((__m512i)(a), (__m512i)(b)))
#define sums_larger(a, b) ((sum_lanes)_mm512_max_epi32((__m512i)(a), (__m512i)(b)))
