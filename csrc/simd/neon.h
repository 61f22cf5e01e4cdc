#include "simd.h"
#ifdef KTESN_ARM
#include <arm_neon.h>

#include "loops.h"
#include "real.h"

#define TARGET
#define VARIANT(name) NAMED(name, neon)
#define REGISTERS 32

#ifdef SINGLE
#define WIDTH 4
#define OP(name) name##_f32
#define less rough_less
typedef float32x4_t lanes;
#else
#define WIDTH 2
#define OP(name) name##_f64
#define less(a, b) ((unsigned)vaddvq_u64(vandq_u64(vcltq_f64(a, b), (uint64x2_t){1, 2})))
typedef float64x2_t lanes;
#endif

#define load OP(vld1q)
#define store OP(vst1q)
#define stream store
#define end_streaming()
#define splat OP(vdupq_n)
#define add OP(vaddq)
#define sub OP(vsubq)
#define mul OP(vmulq)
#define mul_add(a, b, c) OP(vfmaq)(c, a, b)
#define root OP(vsqrtq)
#define root_by_steps root
#define larger OP(vmaxq)
#define zip_first OP(vzip1q)
#define zip_last OP(vzip2q)
#include "zipping.h"

#define ROUGH_WIDTH 4
typedef float32x4_t rough_lanes;

#define rough_load vld1q_f32
#define rough_splat vdupq_n_f32
#define rough_sub vsubq_f32
#define rough_mul_add(a, b, c) vfmaq_f32(c, a, b)
#define rough_larger vmaxq_f32
#define rough_smaller vminq_f32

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
