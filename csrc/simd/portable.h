/* The lane operations that the bodies are written in, here for one lane and in plain C. The other
 * instruction sets define the same names. Each file ends by including the body that BODY names. */
#include <math.h>
#include <stdint.h>
#include <string.h>

#include "real.h"

#define TARGET /* marks a function that may use the instruction set */
#define VARIANT(name) NAMED(name, portable)
#define REGISTERS 16
#define WIDTH 1 /* reals in a vector */

typedef real lanes;

#define load(address) (*(address))
#define store(address, a) (*(address) = (a))
#define stream store /* to an aligned address, past the cache if the CPU can */
#define end_streaming()
#define splat(value) ((real)(value))
#define add(a, b) ((a) + (b))
#define sub(a, b) ((a) - (b))
#define mul(a, b) ((a) * (b))
#define mul_add(a, b, c) ((a) * (b) + (c))
#define root(a) _Generic((a), float: sqrtf, double: sqrt)(a)
#define root_by_steps root /* to within a rounding, by multiplying, where that is quick */
#define less(a, b) ((unsigned)((a) < (b))) /* a bit a lane */

static inline lanes larger(lanes a, lanes b) { return a > b ? a : b; }
static inline void transpose(lanes square[WIDTH]) { (void)square; }

/* The same in single precision whatever `real` is, for the filters. */
#define ROUGH_WIDTH 1
typedef float rough_lanes;

#define rough_load load
#define rough_splat(value) ((float)(value))
#define rough_sub sub
#define rough_mul_add mul_add
#define rough_less less

static inline rough_lanes rough_larger(rough_lanes a, rough_lanes b) { return a > b ? a : b; }
static inline rough_lanes rough_smaller(rough_lanes a, rough_lanes b) { return a < b ? a : b; }

/* For the solver. A lane that carries its index in its last bits still has it after a maximum. */
#define rough_store store
#define rough_add add
#define rough_mul mul
#define rough_div(a, b) ((a) / (b))
#define rough_largest(a) (a) /* of all the lanes */

/* The bits of `a` that are set in `kept`, joined with the bits at `tags`. */
static inline rough_lanes rough_tag(rough_lanes a, uint32_t kept, const uint32_t *tags) {
    uint32_t bits;
    memcpy(&bits, &a, sizeof bits);
    bits = (bits & kept) | *tags;
    memcpy(&a, &bits, sizeof bits);
    return a;
}

#include BODY
