#include "points/codes.h"
#ifdef KTESN_X86
#include "sift_avx512.h"

#define SIFT ktesn_sift_avx512
#define TARGET __attribute__((target("avx512f,avx512bw")))

/* The first step would saturate at 2^15, which two products of seven bits never reach. */
TARGET static inline sum_lanes dot_add(sum_lanes sums, word_lanes a, word_lanes b) {
    return sums + (sum_lanes)_mm512_madd_epi16(_mm512_maddubs_epi16(a, b), _mm512_set1_epi16(1));
}

#include "points/sift_body.h"
#endif
