#include "dispatch.h"
#ifdef KTESN_X86
#include <immintrin.h>

#define SIFT ktesn_sift_vnni
#define TARGET __attribute__((target("avx512f,avx512vnni")))
#define WIDTH 16
#define ROWS 16
#define COLUMNS 1

typedef __m512i word_lanes, sum_lanes;

#define words_load _mm512_loadu_si512
#define words_splat(word) _mm512_set1_epi32((int)*(word))
#define dot_add _mm512_dpbusd_epi32
#define sums_load _mm512_loadu_si512
#define sums_splat _mm512_set1_epi32
#define sums_sub _mm512_sub_epi32
#define sums_less(a, b) ((unsigned)_mm512_cmplt_epi32_mask(a, b))
#define sums_larger _mm512_max_epi32

#include "sift.h"
#endif
