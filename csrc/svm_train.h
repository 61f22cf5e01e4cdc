/* The C-SVM solver, in the operations of the lanes_*.h file included before.
 *
 * With signs y, it finds weights w that sum to 0, each between 0 and y times its bound, and that
 * maximise y.w - w.K.w / 2. The gradient y - K.w is the examples' residuals. The weights are
 * optimal when none that can rise has a larger residual than one that can fall; the largest such
 * difference is the gap.
 *
 * A step moves weight between two examples, chosen as by Fan, Chen and Lin (JMLR 6, 2005). Steps
 * run in rounds, on a single-precision copy of the residuals. After a round the true residuals are
 * brought up to date in double precision, and they alone say when to stop. */
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "svm.h"

#define BARRED 1e30f  /* keeps an example from being chosen */
#define FLAT 1e-20f   /* the least curvature, when choosing */
#define ROUGH_SPAN 1e6 /* a round ends once the gap has grown or shrunk by this factor */
#define DIAGONAL_EXPONENT 40

typedef struct {
    const ktesn_training *job;
    int64_t n, padded; /* the machine's examples, and the length of its rows */
    int32_t *examples, *columns;
    double *signs, *lows, *highs, *weights, *residuals;
    double *settled; /* the weights that `residuals` belongs to */

    /* Single precision holds the kernel times `scale`, a power of two that keeps it in range. */
    double scale;
    float *diagonal, *rough_residuals;
    float *cannot_rise, *cannot_fall; /* 0 or BARRED */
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

    const double *source = s->job->gram.values + s->columns[i] * s->job->gram.stride;
    float *row = s->job->cache + slot * s->padded;
    for (int64_t t = 0; t < s->padded; t++) row[t] = (float)(source[s->columns[t]] * s->scale);
}

TARGET static inline const float *row_of(solver *s, int64_t i, int64_t spared) {
    if (s->slots[i] < 0) fetch_row(s, i, spared);
    return s->job->cache + s->slots[i] * s->padded;
}

TARGET static inline void set_weight(solver *s, int64_t t, double weight) {
    static const float bars[] = {BARRED, 0};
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
    rough_lanes best = zero, slopes = zero;
    for (int64_t t = 0; t < s->padded; t += ROUGH_WIDTH) {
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

/* Takes at most `most` steps, and returns how many. Rough residuals are in units of the gap. */
TARGET static int64_t run_round(solver *s, double top, double gap, int64_t most) {
    for (int64_t t = 0; t < s->n; t++) {
        const double residual = (s->residuals[t] - top) / gap;
        s->rough_residuals[t] = (float)greater(lesser(residual, BARRED / 4), -BARRED / 4);
    }
    const double goal = greater(0.95 * s->job->tolerance / gap, 1 / ROUGH_SPAN);
    const double unit = gap * s->scale, per_unit = 1 / unit; /* of weight */
    int64_t i = update_and_choose_rising(s, s->diagonal, s->diagonal, 0, 0), steps = 0;

    /* An overflow may yield any tag, so each is checked. */
    while (steps < most && i < s->n && !*s->job->stop) {
        rough_lanes slopes;
        const float *rising = row_of(s, i, i);
        const int64_t j = choose_falling(s, i, rising, &slopes);
        if (j >= s->n) break;
        const double slope = (double)s->rough_residuals[i] - s->rough_residuals[j];
        if (!(slope > 0 && slope < ROUGH_SPAN) || (slope < goal && rough_largest(slopes) < goal))
            break;

        const double own = (double)s->diagonal[i] - rising[j];
        const double curvature = own + ((double)s->diagonal[j] - rising[j]);
        const double above = s->highs[i] - s->weights[i], below = s->weights[j] - s->lows[j];
        const double step =
            lesser(lesser(above, below), slope * unit / greater(curvature, DBL_MIN));
        set_weight(s, i, step < above ? s->weights[i] + step : s->highs[i]);
        set_weight(s, j, step < below ? s->weights[j] - step : s->lows[j]);
        steps++;

        const double rough_step = lesser(step * per_unit, FLT_MAX);
        const float level = s->rough_residuals[i] - (float)rough_step * (float)own;
        i = update_and_choose_rising(s, rising, row_of(s, j, i), (float)rough_step, level);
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
    double noise;       /* how far the rounding of one weight can move a residual */
} extremes;

TARGET static extremes find_extremes(const solver *s) {
    double top = -INFINITY, bottom = INFINITY, largest = 0;
    for (int64_t t = 0; t < s->n; t++) {
        if (s->weights[t] < s->highs[t]) top = greater(top, s->residuals[t]);
        if (s->weights[t] > s->lows[t]) bottom = lesser(bottom, s->residuals[t]);
        largest = greater(largest, fabs(s->weights[t] * s->diagonal[t]));
    }
    return (extremes){top, bottom, 4 * DBL_EPSILON * (1 + largest / s->scale)};
}

/* Improves the weights for as long as it should and can. Returns the number of steps. */
TARGET static int64_t solve(solver *s, extremes *last) {
    for (int64_t steps = 0;;) {
        *last = find_extremes(s);
        const double gap = last->top - last->bottom;
        const int64_t left = s->job->max_iterations - steps, round = 1000 + 10 * s->n;
        if (!(gap >= s->job->tolerance && gap > last->noise)) return steps;
        steps += run_round(s, last->top, gap, left < round ? left : round);
        if (!settle(s)) return steps;
    }
}

/* Widens the bounds to a new cost, and stretches the weights by the best factor up to `most`. */
TARGET static void set_cost(solver *s, double cost, double most) {
    double linear = 0, quadratic = 0;
    for (int64_t t = 0; t < s->n; t++) {
        linear += s->weights[t] * s->signs[t];
        quadratic += s->weights[t] * (s->signs[t] - s->residuals[t]);
    }
    const double factor = linear < most * quadratic ? greater(linear / quadratic, 1) : most;
    for (int64_t t = 0; t < s->n; t++) {
        const double bound = s->signs[t] * cost * s->job->weights[s->examples[t]];
        const int stays_bound = factor == most && s->weights[t] != 0 &&
                                s->weights[t] == s->lows[t] + s->highs[t];
        s->lows[t] = lesser(bound, 0), s->highs[t] = greater(bound, 0);
        const double weight = greater(lesser(s->weights[t] * factor, s->highs[t]), s->lows[t]);
        set_weight(s, t, s->settled[t] = stays_bound ? bound : weight);
        s->residuals[t] = s->signs[t] + factor * (s->residuals[t] - s->signs[t]);
    }
}

/* Lists the examples of two classes in ascending order, so that a row is read in one sweep. */
static int64_t list_examples(int32_t *examples, const ktesn_training *job, const int32_t *sides) {
    int64_t n = 0;
    if (sides[1] == KTESN_SVM_REST) {
        for (; n < job->gram.n_examples; n++) examples[n] = (int32_t)n;
        return n;
    }
    const int32_t *a = job->members + job->starts[sides[0]];
    const int32_t *b = job->members + job->starts[sides[1]];
    const int32_t *a_end = job->members + job->starts[sides[0] + 1];
    const int32_t *b_end = job->members + job->starts[sides[1] + 1];
    while (a < a_end || b < b_end)
        examples[n++] = b == b_end || (a < a_end && *a < *b) ? *a++ : *b++;
    return n;
}

TARGET static void start_machine(solver *s, const int32_t *sides) {
    const ktesn_training *job = s->job;
    s->n = list_examples(s->examples, job, sides);
    s->padded = padded(s->n);
    s->n_slots = job->cache_size / s->padded < s->n ? job->cache_size / s->padded : s->n;
    s->next_slot = 0;
    for (s->untagged = ~0u; ~s->untagged < s->padded - 1;) s->untagged <<= 1;

    double largest = 1e-200;
    for (int64_t t = 0; t < s->n; t++)
        largest = greater(largest, fabs(job->diagonal[s->examples[t]]));
    s->scale = ldexp(1, DIAGONAL_EXPONENT - (largest > 1e-200 ? ilogb(largest) : 0));
    for (int64_t t = 0; t < s->padded; t++) {
        const int32_t example = s->examples[t < s->n ? t : 0];
        s->columns[t] = job->gram.columns[example];
        s->diagonal[t] = (float)(job->diagonal[example] * s->scale);
        s->residuals[t] = s->signs[t] = job->classes[example] == sides[0] ? 1 : -1;
        s->weights[t] = s->rough_residuals[t] = 0;
        s->cannot_rise[t] = s->cannot_fall[t] = BARRED;
        s->slots[t] = s->owners[t] = -1;
    }
}

/* The intercept is the mean residual of the weights inside their bounds, if there are any. */
TARGET static void keep_machine(const solver *s, extremes last, ktesn_machines *kept, int64_t m) {
    int64_t end = kept->offsets[m], n_inside = 0;
    double sum = 0;
    for (int64_t t = 0; t < s->n; t++) {
        const int inside = (s->lows[t] < s->weights[t]) & (s->weights[t] < s->highs[t]);
        n_inside += inside, sum += inside * s->residuals[t];
        kept->examples[end] = s->examples[t], kept->weights[end] = s->weights[t];
        end += s->weights[t] != 0;
    }
    kept->offsets[m + 1] = end;
    kept->intercepts[m] = n_inside ? sum / n_inside : (last.top + last.bottom) / 2;
}

TARGET static int train(const ktesn_training *job) {
    enum { N_ARRAYS = 15, ALIGNMENT = 64 };
    const int64_t length = padded(job->gram.n_examples), n_machines = job->machines->count;
    char *memory = malloc(N_ARRAYS * length * sizeof(double) + ALIGNMENT);
    if (!memory) return -1;
    double *arrays = (double *)(memory + -(uintptr_t)memory % ALIGNMENT);
#define ARRAY(k) (void *)(arrays + (k) * length)
    solver s = {.job = job,
                .examples = ARRAY(0),
                .columns = ARRAY(1),
                .signs = ARRAY(2),
                .lows = ARRAY(3),
                .highs = ARRAY(4),
                .weights = ARRAY(5),
                .residuals = ARRAY(6),
                .settled = ARRAY(7),
                .diagonal = ARRAY(8),
                .rough_residuals = ARRAY(9),
                .cannot_rise = ARRAY(10),
                .cannot_fall = ARRAY(11),
                .tags = ARRAY(12),
                .slots = ARRAY(13),
                .owners = ARRAY(14)};
#undef ARRAY
    for (int64_t t = 0; t < length; t++) s.tags[t] = (uint32_t)t;
    for (int64_t c = 0; c < job->n_costs; c++) job->machines[c].offsets[0] = 0;

    for (int64_t m = 0; m < n_machines; m++) {
        start_machine(&s, job->sides + 2 * m);
        for (int64_t c = 0; c < job->n_costs; c++) {
            extremes last;
            set_cost(&s, job->costs[c], c ? job->costs[c] / job->costs[c - 1] : 1);
            job->iterations[c * n_machines + m] = solve(&s, &last);
            job->gaps[c * n_machines + m] = last.top - last.bottom;
            keep_machine(&s, last, job->machines + c, m);
        }
    }
    free(memory);
    return 0;
}
