/* Decision values and votes, in the operations of simd/portable.h.
 * A strip of rows goes through the lanes together, so a weight is read once for all of them. */
#include <string.h>

#include "simd/lines.h"
#include "svm.h"

enum { STRIP_VECTORS = WIDTH > 4 ? 4 : 8, STRIP = STRIP_VECTORS * WIDTH };

typedef double strip[STRIP];

/* kernels[example][r], for the strip's rows. A short strip repeats its last row. */
TARGET static void gather_strip(strip *kernels, ktesn_gram gram, const int32_t *rows,
                                int64_t n_rows) {
    int64_t starts[STRIP];
    for (int r = 0; r < STRIP; r++) starts[r] = rows[r < n_rows ? r : n_rows - 1] * gram.stride;
    for (int64_t e = 0; e < gram.n_examples; e++)
        for (int r = 0; r < STRIP; r++)
            kernels[e][r] = ktesn_entry(gram, 0, starts[r] + gram.columns[e]);
}

TARGET static inline void evaluate(strip values, const ktesn_machines *machines, int64_t m,
                                   strip *kernels) {
    lanes sums[STRIP_VECTORS];
    for (int v = 0; v < STRIP_VECTORS; v++) sums[v] = splat(machines->intercepts[m]);
    for (int64_t i = machines->offsets[m]; i < machines->offsets[m + 1]; i++) {
        const lanes weight = splat(machines->weights[i]);
        const double *kernel = kernels[machines->examples[i]];
        for (int v = 0; v < STRIP_VECTORS; v++)
            sums[v] = mul_add(weight, load(kernel + v * WIDTH), sums[v]);
    }
    for (int v = 0; v < STRIP_VECTORS; v++) store(values + v * WIDTH, sums[v]);
}

TARGET static void vote(strip *tallies, int64_t n_classes, const ktesn_machines *machines,
                        strip *kernels) {
    strip *votes = tallies, *margins = tallies + n_classes, values;
    memset(tallies, 0, 2 * n_classes * sizeof(strip));
    for (int64_t first = 0, m = 0; first < n_classes; first++) {
        for (int64_t second = first + 1; second < n_classes; second++) {
            evaluate(values, machines, m++, kernels);
            for (int r = 0; r < STRIP; r++) margins[first][r] += values[r];
            for (int r = 0; r < STRIP; r++) margins[second][r] -= values[r];
            for (int r = 0; r < STRIP; r++) values[r] = values[r] > 0;
            for (int r = 0; r < STRIP; r++) votes[first][r] += values[r];
            for (int r = 0; r < STRIP; r++) votes[second][r] += 1 - values[r];
        }
    }
}

TARGET int VARIANT(ktesn_decide)(const ktesn_deciding *job) {
    const int64_t width = job->count_votes ? 2 * job->n_classes : job->machines->count;
    strip *kernels = new_lines(job->gram.n_examples + width, sizeof(strip));
    if (!kernels) return -1;
    strip *results = kernels + job->gram.n_examples;

    for (int64_t start = 0; start < job->n_rows; start += STRIP) {
        gather_strip(kernels, job->gram, job->rows + start, job->n_rows - start);
        for (int64_t set = 0; set < job->n_sets; set++) {
            const ktesn_machines *machines = job->machines + set;
            if (job->count_votes) vote(results, job->n_classes, machines, kernels);
            else
                for (int64_t m = 0; m < width; m++) evaluate(results[m], machines, m, kernels);
            double *out = job->out + (set * job->n_rows + start) * width;
            for (int r = 0; r < STRIP && start + r < job->n_rows; r++)
                for (int64_t k = 0; k < width; k++) out[r * width + k] = results[k][r];
        }
    }
    free_lines(kernels);
    return 0;
}
