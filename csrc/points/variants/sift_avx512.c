#include "points/codes.h"
#ifdef KTESN_X86
#include "sift_avx512.h"

#define SIFT ktesn_sift_avx512
#define TARGET __attribute__((target("avx512f,avx512bw")))

/* Two products of seven bits fit in 16, and so does the mean of two such sums. */
#define dots_add(sums, a, b, c, d)                                                                 \
    ((sums) + (sum_lanes)_mm512_madd_epi16(                                                        \
                  _mm512_avg_epu16(_mm512_maddubs_epi16(a, b), _mm512_maddubs_epi16(c, d)),        \
                  _mm512_set1_epi16(2)))

#include "points/sift_body.h"
#endif
