/* The operations that the code filter is written in, here for one lane and in plain C.
 * Each other sift_*.c file defines the same names for an instruction set. */
#include "points/codes.h"

#define SIFT ktesn_sift_portable
#define TARGET  /* marks a function that may use the instruction set */
#define WIDTH 1 /* words in a vector */
#define BATCH 2 /* points that meet a panel together; their sums should fit in the registers */

/* A word's four bytes, each in 16 bits. */
typedef uint64_t word_lanes;
typedef int32_t sum_lanes;

static inline word_lanes words_load(const uint32_t *word) {
    return (*word & 0x00FF00FF) | (uint64_t)(*word & 0xFF00FF00) << 24;
}

/* Holds the bytes in the reverse order of words_load, as dot_add needs them. */
static inline word_lanes words_splat(const uint32_t *word) {
    const uint32_t turned = *word >> 16 | *word << 16;
    return (turned >> 8 & 0x00FF00FF) | (uint64_t)(turned & 0x00FF00FF) << 32;
}

/* Adds the four products of the bytes. Long multiplication sums them in the top 16 bits. */
#define dot_add(sums, loaded, splatted) ((sums) + (int32_t)((loaded) * (splatted) >> 48))
#define sums_load(address) (*(address))
#define sums_splat(value) (value)
#define sums_sub(a, b) ((a) - (b))
#define sums_less(a, b) ((unsigned)((a) < (b))) /* a bit a lane */

static inline sum_lanes sums_larger(sum_lanes a, sum_lanes b) { return a > b ? a : b; }

#include "points/sift_body.h"
