#include "points/codes.h"
#ifdef KTESN_ARM_DOT
#include <arm_neon.h>

#define SIFT ktesn_sift_neon
#ifdef __ARM_FEATURE_DOTPROD
#define TARGET
#else
#define TARGET __attribute__((target("arch=armv8.2-a+dotprod")))
#endif
#define WIDTH 4
#define BATCH 4

typedef int8x16_t word_lanes;
typedef int32x4_t sum_lanes;

#define words_load(address) vreinterpretq_s8_u32(vld1q_u32(address))
#define words_splat(word) vreinterpretq_s8_u32(vld1q_dup_u32(word))
#define dot_add vdotq_s32
#define sums_load vld1q_s32
#define sums_splat vdupq_n_s32
#define sums_sub vsubq_s32
#define sums_less(a, b) vaddvq_u32(vandq_u32(vcltq_s32(a, b), (uint32x4_t){1, 2, 4, 8}))
#define sums_larger vmaxq_s32

#include "points/sift_body.h"
#endif
