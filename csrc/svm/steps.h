/* The solver's state, and its steps.
 *
 * A step moves weight between two examples, chosen as by Fan, Chen and Lin (JMLR 6, 2005). Steps
 * run in rounds, on a single-precision copy of the residuals. After a round the true residuals are
 * brought up to date in double precision, and they alone say when to stop. */
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "simd/loops.h"
#include "svm.h"

#define BARRED 1e30f  /* keeps an example from being chosen */
/* In place of 0, which would be subnormal once tagged: the CPU may be set to read those as 0. */
#define FREE (-1e-30f)
#define FLAT 1e-20f   /* the least curvature, when choosing */
#define ROUGH_SPAN 1e6f /* a round ends once the gap has grown or shrunk by this factor */
#define DIAGONAL_EXPONENT 40
#define AHEAD 512 /* floats of a row, since the CPU's own prefetching stops at each page */

typedef struct {
    const ktesn_training *job;
    int64_t n, padded; /* the machine's examples, and the length of its rows */
    int32_t *examples, *columns;
    double *signs, *lows, *highs, *weights, *residuals;
    double *settled; /* the weights that `residuals` belongs to */

    /* Single precision holds the kernel times `scale`, a power of two that keeps it in range. */
    double scale;
    float *diagonal, *rough_residuals;
    float *cannot_rise, *cannot_fall; /* FREE or BARRED */
    uint32_t *tags, untagged;         /* 0, 1, 2, ..., and the bits that they leave alone */

    int32_t *slots, *owners; /* each example's slot in the cache, and each slot's example; or -1 */
    int64_t n_slots, next_slot;
} solver;

static inline double lesser(double a, double b) { return a < b ? a : b; }
static inline double greater(double a, double b) { return a > b ? a : b; }
static inline int64_t padded(int64_t n) { return (n + KTESN_SVM_PADDING - 1) & -KTESN_SVM_PADDING; }

/* Copies example i's row over the oldest one in the cache, other than that of `spared`. */
TARGET static void fetch_row(solver *s, int64_t i, int64_t spared) {
    if (s->next_slot == s->slots[spared]) s->next_slot = (s->next_slot + 1) % s->n_slots;
    const int64_t slot = s->next_slot;
    s->next_slot = slot + 1 < s->n_slots ? slot + 1 : 0;
    if (s->owners[slot] >= 0) s->slots[s->owners[slot]] = -1;
    s->owners[slot] = (int32_t)i, s->slots[i] = (int32_t)slot;

    const ktesn_gram gram = s->job->gram;
    float *row = s->job->cache + slot * s->padded;
    for (int64_t t = 0; t < s->padded; t++)
        row[t] = (float)(ktesn_entry(gram, s->columns[i], s->columns[t]) * s->scale);
}

/* Fills the cache from one triangle of the matrix, which halves the waits for memory. */
TARGET static void fetch_all_rows(solver *s) {
    const ktesn_gram gram = s->job->gram;
    float *rows = s->job->cache;
    memset(rows, 0, s->n * s->padded * sizeof *rows);
    for (int64_t i = 0; i < s->n; i++) {
        for (int64_t t = i; t < s->n; t++)
            rows[t * s->padded + i] = rows[i * s->padded + t] =
                (float)(ktesn_entry(gram, s->columns[i], s->columns[t]) * s->scale);
        s->slots[i] = s->owners[i] = (int32_t)i;
    }
}

TARGET static inline const float *row_of(solver *s, int64_t i, int64_t spared) {
    if (s->slots[i] < 0) fetch_row(s, i, spared);
    return s->job->cache + s->slots[i] * s->padded;
}

TARGET static inline void set_weight(solver *s, int64_t t, double weight) {
    static const float bars[] = {BARRED, FREE};
    s->weights[t] = weight;
    s->cannot_rise[t] = bars[weight < s->highs[t]];
    s->cannot_fall[t] = bars[weight > s->lows[t]];
}

TARGET static inline int64_t tag_of_largest(const solver *s, rough_lanes tagged) {
    const float largest = rough_largest(tagged);
    uint32_t bits;
    memcpy(&bits, &largest, sizeof bits);
    return bits & ~s->untagged;
}

/* Takes a step's effect from the rough residuals, and finds the largest of those that can rise.
 * Less `level`, the ones that matter stay near 0, where single precision is finest. */
TARGET static inline int64_t update_and_choose_rising(const solver *s, const float *rose,
                                                      const float *fell, float step, float level) {
    float *residuals = s->rough_residuals;
    const float *barred = s->cannot_rise;
    const uint32_t *tags = s->tags, untagged = s->untagged;
    rough_lanes best = rough_splat(-BARRED);
    for (int64_t t = 0, end = s->padded; t < end; t += ROUGH_WIDTH) {
        if (ROUGH_WIDTH > 4) PREFETCH(fell + t + AHEAD);
        const rough_lanes change = rough_sub(rough_load(fell + t), rough_load(rose + t));
        rough_lanes residual = rough_sub(rough_load(residuals + t), rough_splat(level));
        residual = rough_mul_add(change, rough_splat(step), residual);
        rough_store(residuals + t, residual);
        residual = rough_sub(residual, rough_load(barred + t));
        best = rough_larger(best, rough_tag(residual, untagged, tags + t));
    }
    return tag_of_largest(s, best);
}

/* The example that gains most by giving weight to i, and the slopes whose largest is the gap. */
TARGET static inline int64_t choose_falling(const solver *s, int64_t i, const float *row,
                                            rough_lanes *steepest) {
    const rough_lanes top = rough_splat(s->rough_residuals[i]), own = rough_splat(s->diagonal[i]);
    const rough_lanes zero = rough_splat(0);
    rough_lanes best = rough_splat(FLT_MIN), slopes = zero; /* so no subnormal gain wins */
    for (int64_t t = 0; t < s->padded; t += ROUGH_WIDTH) {
        if (ROUGH_WIDTH > 4) PREFETCH(row + t + AHEAD);
        const rough_lanes residual =
            rough_add(rough_load(s->rough_residuals + t), rough_load(s->cannot_fall + t));
        const rough_lanes slope = rough_larger(rough_sub(top, residual), zero);
        const rough_lanes curvature = rough_mul_add(rough_load(row + t), rough_splat(-2),
                                                    rough_add(own, rough_load(s->diagonal + t)));
        const rough_lanes gain =
            rough_div(rough_mul(slope, slope), rough_larger(curvature, rough_splat(FLAT)));
        best = rough_larger(best, rough_tag(gain, s->untagged, s->tags + t));
        slopes = rough_larger(slopes, slope);
    }
    *steepest = slopes;
    return tag_of_largest(s, best);
}

/* Makes the rough residuals, in units of the gap, and finds the largest of those that can rise. */
TARGET static int64_t copy_and_choose_rising(solver *s, double top, double gap) {
    for (int64_t t = 0; t < s->padded; t++) {
        const double residual = (s->residuals[t] - top) * (1 / gap);
        s->rough_residuals[t] = (float)greater(lesser(residual, BARRED / 4), -BARRED / 4);
    }
    return update_and_choose_rising(s, s->diagonal, s->diagonal, 0, 0);
}

/* Takes at most `most` steps, and returns how many. */
TARGET static int64_t run_round(solver *s, double top, double gap, int64_t most) {
    const float goal = (float)greater(0.95 * s->job->tolerance / gap, 1 / ROUGH_SPAN);
    const double unit = gap * s->scale; /* of weight */
    int64_t i = copy_and_choose_rising(s, top, gap), steps = 0;

    /* An overflow may yield any tag, so each is checked. */
    while (steps < most && i < s->n && !*s->job->stop) {
        rough_lanes slopes;
        const float *rising = row_of(s, i, i);
        const int64_t j = choose_falling(s, i, rising, &slopes);
        if (j >= s->n) break;
        const float slope = s->rough_residuals[i] - s->rough_residuals[j];
        if (!(slope > 0 && slope < ROUGH_SPAN) || (slope < goal && rough_largest(slopes) < goal))
            break;

        const float own = s->diagonal[i] - rising[j];
        const float curvature = own + (s->diagonal[j] - rising[j]);
        const double above = s->highs[i] - s->weights[i], below = s->weights[j] - s->lows[j];
        float rough_step = slope / curvature;
        double step = rough_step * unit;
        if (!(curvature > 0 && step < lesser(above, below))) {
            step = lesser(above, below);
            rough_step = (float)lesser(step / unit, FLT_MAX);
        }
        set_weight(s, i, step < above ? s->weights[i] + step : s->highs[i]);
        set_weight(s, j, step < below ? s->weights[j] - step : s->lows[j]);
        steps++;

        const float level = s->rough_residuals[i] - rough_step * own;
        i = update_and_choose_rising(s, rising, row_of(s, j, i), rough_step, level);
    }
    return steps;
}

/* Brings the residuals up to date with the weights. Returns whether any weight had moved. */
TARGET static int settle(solver *s) {
    int moved = 0;
    for (int64_t i = 0; i < s->n && !*s->job->stop; i++) {
        if (s->weights[i] == s->settled[i]) continue;
        const double change = (s->weights[i] - s->settled[i]) / s->scale;
        const float *row = row_of(s, i, i);
        for (int64_t t = 0; t < s->padded; t++) s->residuals[t] -= change * row[t];
        s->settled[i] = s->weights[i];
        moved = 1;
    }
    return moved;
}

typedef struct {
    double top, bottom; /* the largest residual that can rise, and the least that can fall */
    int open;           /* whether the gap between them should, and can, be narrowed */
} extremes;

TARGET static extremes find_extremes(const solver *s) {
    double top = -INFINITY, bottom = INFINITY, largest = 0;
    for (int64_t t = 0; t < s->n; t++) {
        if (s->weights[t] < s->highs[t]) top = greater(top, s->residuals[t]);
        if (s->weights[t] > s->lows[t]) bottom = lesser(bottom, s->residuals[t]);
        largest = greater(largest, fabs(s->weights[t] * s->diagonal[t]));
    }
    /* The rounding of one weight can move a residual this far. */
    const double noise = 4 * DBL_EPSILON * (1 + largest / s->scale);
    return (extremes){top, bottom, top - bottom >= greater(s->job->tolerance, noise)};
}
