/* The lane operations that the kernels are written in, here for one lane and in plain C.
 * Each other lanes_*.h file defines the same names for an instruction set. */
#include <math.h>

#define TARGET  /* marks a function that may use the instruction set */
#define WIDTH 1 /* doubles in a vector */

typedef double lanes;

#define load(address) (*(address))
#define store(address, a) (*(address) = (a))
#define splat(value) (value)
#define sub(a, b) ((a) - (b))
#define mul(a, b) ((a) * (b))
#define mul_add(a, b, c) ((a) * (b) + (c))
#define root(a) sqrt(a)
#define less(a, b) ((unsigned)((a) < (b))) /* a bit a lane */

static inline lanes larger(lanes a, lanes b) { return a > b ? a : b; }
static inline void transpose(lanes square[WIDTH]) { (void)square; }

/* The same in single precision, for the filters. */
#define ROUGH_WIDTH 1
typedef float rough_lanes;

#define rough_load load
#define rough_splat splat
#define rough_sub sub
#define rough_mul_add mul_add
#define rough_less less

static inline rough_lanes rough_larger(rough_lanes a, rough_lanes b) { return a > b ? a : b; }
