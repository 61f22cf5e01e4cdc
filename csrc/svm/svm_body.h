/* The C-SVM solver, in the operations of simd/portable.h.
 *
 * With signs y, it finds weights w that sum to 0, each between 0 and y times its bound, and that
 * maximise y.w - w.K.w / 2. The gradient y - K.w is the examples' residuals. The weights are
 * optimal when none that can rise has a larger residual than one that can fall; the largest such
 * difference is the gap.
 *
 * steps.h solves most machines alone, and conjugate.h helps with the slow ones. */
#include "decide.h"
#include "conjugate.h"

#define SMALL_MACHINE 64 /* examples, of which most will be support vectors */

/* Improves the weights for as long as it should and can. Returns the number of iterations.
 * Conjugate steps get as much work as the steps just before them, so at worst they double the time. */
TARGET static int64_t solve(solver *s, subspace *space, extremes *last) {
    const int64_t most = s->job->max_iterations, round = 1000 + 10 * s->n;
    int64_t iterations = 0, steps = 0, patience = round;
    while ((*last = find_extremes(s)).open && iterations < most) {
        if (steps >= patience) {
            iterations += run_conjugate_steps(s, space, steps, most - iterations);
            steps = 0, patience *= 2;
            continue;
        }
        const int64_t allowed = most - iterations < round ? most - iterations : round;
        const int64_t taken = run_round(s, last->top, last->top - last->bottom, allowed);
        iterations += taken, steps += taken;
        if (!settle(s)) break;
    }
    return iterations;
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
    if (s->n <= SMALL_MACHINE && s->n_slots == s->n) fetch_all_rows(s);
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

TARGET int VARIANT(ktesn_train)(const ktesn_training *job) {
    enum { N_ARRAYS = 15 };
    const int64_t length = padded(job->gram.n_examples), n_machines = job->machines->count;
    double *arrays = new_lines(N_ARRAYS * length * sizeof(double) + sizeof(subspace), 1);
    if (!arrays) return -1;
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
    subspace *space = ARRAY(N_ARRAYS);
#undef ARRAY
    for (int64_t t = 0; t < length; t++) s.tags[t] = (uint32_t)t;
    for (int64_t c = 0; c < job->n_costs; c++) job->machines[c].offsets[0] = 0;

    for (int64_t m = 0; m < n_machines; m++) {
        start_machine(&s, job->sides + 2 * m);
        for (int64_t c = 0; c < job->n_costs; c++) {
            extremes last;
            set_cost(&s, job->costs[c], c ? job->costs[c] / job->costs[c - 1] : 1);
            job->iterations[c * n_machines + m] = solve(&s, space, &last);
            job->gaps[c * n_machines + m] = last.top - last.bottom;
            keep_machine(&s, last, job->machines + c, m);
        }
    }
    free_lines(arrays);
    return 0;
}
