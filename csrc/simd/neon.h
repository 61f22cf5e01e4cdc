#include "simd.h"
#ifdef KTESN_ARM
#include <arm_neon.h>

#define TARGET
#define VARIANT(name) name##_neon
#define REGISTERS 32
#define WIDTH 2

typedef float64x2_t lanes;

#define load vld1q_f64
#define store vst1q_f64
#define splat vdupq_n_f64
#define add vaddq_f64
#define sub vsubq_f64
#define mul vmulq_f64
#define mul_add(a, b, c) vfmaq_f64(c, a, b)
#define root vsqrtq_f64
#define larger vmaxq_f64

static inline unsigned less(lanes a, lanes b) {
    return (unsigned)vaddvq_u64(vandq_u64(vcltq_f64(a, b), (uint64x2_t){1, 2}));
}

static inline void transpose(lanes square[WIDTH]) {
    lanes first = vzip1q_f64(square[0], square[1]);
    square[1] = vzip2q_f64(square[0], square[1]);
    square[0] = first;
}

#define ROUGH_WIDTH 4
typedef float32x4_t rough_lanes;

#define rough_load vld1q_f32
#define rough_splat vdupq_n_f32
#define rough_sub vsubq_f32
#define rough_mul_add(a, b, c) vfmaq_f32(c, a, b)
#define rough_larger vmaxq_f32

static inline unsigned rough_less(rough_lanes a, rough_lanes b) {
    return vaddvq_u32(vandq_u32(vcltq_f32(a, b), (uint32x4_t){1, 2, 4, 8}));
}

#define rough_store vst1q_f32
#define rough_add vaddq_f32
#define rough_mul vmulq_f32
#define rough_div vdivq_f32
#define rough_largest vmaxvq_f32

static inline rough_lanes rough_tag(rough_lanes a, uint32_t kept, const uint32_t *tags) {
    return vbslq_f32(vdupq_n_u32(kept), a, vreinterpretq_f32_u32(vld1q_u32(tags)));
}

#include BODY
#endif
