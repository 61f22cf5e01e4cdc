/* Points rounded to a byte a coordinate, which tell cheaply that two points are far apart.
 *
 * A grid gives each point x two codes, with whole coordinates from 0 to 127. Each is f(x), rounded:
 *   the full code   f(x) = clamp((x - centre) / step)
 *   the sketch      f(x) = clamp(axes * clamp((x - centre) / step) * step / sketch_step)
 *
 * Why no near pair is lost, for either code, with s its step:
 *   1. Neither clamping to a box nor projecting on orthonormal axes lengthens a distance. So if
 *      |x - y| < epsilon, then |f(x) - f(y)| < epsilon / s, wherever x and y lie.
 *   2. Let a and b be the codes of x and y. While coding, we measure each |a - f(x)| and keep the
 *      largest as the codes' `error`. By the triangle inequality,
 *      |a - b| < epsilon / s + rows.error + columns.error, which we call R.
 *   3. Let h(a) = floor(|a|^2 / 2). Then a.b - h(a) - h(b) >= -|a - b|^2 / 2 > -R^2 / 2. The left
 *      side is computed in 32 bits, exactly or a little too high,
 *      for up to KTESN_MAX_CODED_DIMS coordinates.
 * So a pair may be dropped unless a.b - h(a) - h(b) > -limit, for any limit >= R^2 / 2.
 *
 * f is computed in double precision, from values of at most 64. Its rounding is below a
 * thousandth of a step, and the axes are orthonormal to within 1e-9; `code_limit` allows for both.
 *
 * Seven bits, and not eight, make a byte the same number signed or unsigned, and keep a sum of four
 * products within 16 bits. That lets every instruction set read the same codes. */
#ifndef KTESN_CODES_H
#define KTESN_CODES_H

#include <math.h>

#include "points.h"

#define WORD 4 /* coordinates in a word of a code */

typedef struct {
    int64_t n_words; /* of one point; an even number */
    uint32_t *words; /* in panel layout */
    int32_t *halves; /* h of each point */
    double step, error;
} codes;

typedef struct {
    const ktesn_grid *grid; /* NULL where there are no codes */
    codes sketch, full;
    const double *points; /* a row each, as in a block for KTESN_CODES */
    double *copy;         /* holds them, if their block is of another kind */
} coded_points;

static inline int32_t code_limit(const codes *rows, const codes *columns, double epsilon) {
    const double radius = epsilon / rows->step * (1 + 1e-6) + rows->error + columns->error + 0.01;
    return (int32_t)fmin(radius * radius / 2 + 1, 0x1p30);
}

/* Codes a block's points. Returns 0, or -1 when out of memory; free the codes either way. */
int ktesn_code_points(coded_points *coded, const ktesn_grid *grid, const ktesn_block *block);
void ktesn_free_codes(coded_points *coded);

/* A row panel meets the column points from `first`, which starts a panel, up to `end`. */
typedef struct {
    const coded_points *rows, *columns; /* on one grid */
    double epsilon;
    int64_t panel, first, end;
    /* The results, each with room for a panel of padding: the columns that may be near, and for
     * each one the lanes that it may be near, as bits. */
    int32_t *listed;
    uint32_t *near_rows;
} sifting;

/* Returns how many columns it has listed. */
typedef int64_t code_filter(const sifting *job);
code_filter ktesn_sift_vnni, ktesn_sift_avx512, ktesn_sift_avx2, ktesn_sift_neon,
    ktesn_sift_portable;

/* Either every target CPU has the dot product, or GCC builds it and Linux says who has it. */
#if defined(KTESN_ARM) &&                                                                          \
    (defined(__ARM_FEATURE_DOTPROD) || (defined(__linux__) && !defined(__clang__)))
#define KTESN_ARM_DOT 1
#endif

/* The best filter that this CPU can run on vectors of at most so many bytes. */
code_filter *ktesn_best_filter(size_t vector_bytes);

#endif
