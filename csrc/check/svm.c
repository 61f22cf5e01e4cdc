/* The machines must be optimal, and decide by the literal sum. */
#include "svm/svm.h"
#include "check.h"

enum { EXAMPLES = 61, CLASSES = 3, PAIRS = 3, COSTS = 2, ROOM = PAIRS * EXAMPLES };

static double matrix[EXAMPLES][EXAMPLES];
static int32_t classes[EXAMPLES];

static double literal_value(const ktesn_machines *machines, int m, int example) {
    double value = machines->intercepts[m];
    for (int64_t i = machines->offsets[m]; i < machines->offsets[m + 1]; i++)
        value += machines->weights[i] * matrix[example][machines->examples[i]];
    return value;
}

/* The conditions of Karush, Kuhn and Tucker. */
static int is_optimal(const ktesn_machines *machines, int m, const int32_t *sides, double cost) {
    double weights[EXAMPLES] = {0}, sum = 0;
    for (int64_t i = machines->offsets[m]; i < machines->offsets[m + 1]; i++)
        sum += weights[machines->examples[i]] = machines->weights[i];
    for (int e = 0; e < EXAMPLES; e++) {
        const int sign = (classes[e] == sides[0]) - (classes[e] == sides[1]);
        const double alpha = sign * weights[e], margin = sign * literal_value(machines, m, e);
        if (!sign ? weights[e] != 0 : alpha < 0 || alpha > cost) return 0;
        if (sign && alpha < cost && !(margin > 1 - 1e-4)) return 0;
        if (alpha > 0 && !(margin < 1 + 1e-4)) return 0;
    }
    return fabs(sum) < 1e-9;
}

static int is_right(const char *instruction_set) {
    static const int32_t sides[PAIRS][2] = {{0, 1}, {0, 2}, {1, 2}}, stop = 0;
    static const int64_t starts[] = {0, 20, 40, EXAMPLES};
    static const double costs[COSTS] = {0.5, 20};
    double ones[EXAMPLES], weights[COSTS][ROOM], intercepts[COSTS][PAIRS], gaps[COSTS * PAIRS];
    int32_t each[EXAMPLES], examples[COSTS][ROOM];
    int64_t offsets[COSTS][PAIRS + 1], iterations[COSTS * PAIRS];
    float cache[3 * 64]; /* so small that rows are evicted */
    ktesn_machines sets[COSTS];
    for (int e = 0; e < EXAMPLES; e++) {
        each[e] = e, ones[e] = 1, classes[e] = (e >= starts[1]) + (e >= starts[2]);
        for (int f = 0; f < EXAMPLES; f++)
            matrix[e][f] = exp(-fabs(e / 20.0 + sin(e) - f / 20.0 - sin(f)));
    }
    for (int c = 0; c < COSTS; c++)
        sets[c] = (ktesn_machines){PAIRS, offsets[c], examples[c], weights[c], intercepts[c]};

    const ktesn_gram gram = {matrix, 0, EXAMPLES, EXAMPLES, each};
    const ktesn_training training = {
        gram, ones,   ones,  classes, each,  starts, (const int32_t *)sides, COSTS, costs,
        1e-6, 100000, cache, 3 * 64,      &stop, sets,   iterations,             gaps};
    double tallies[COSTS][EXAMPLES][2 * CLASSES];
    const ktesn_deciding deciding = {
        gram, EXAMPLES, COSTS, each, sets, 1, CLASSES, (double *)tallies};
    if (ktesn_train_for(instruction_set)(&training)) return 0;
    if (ktesn_decide_for(instruction_set)(&deciding)) return 0;

    for (int c = 0; c < COSTS; c++) {
        for (int m = 0; m < PAIRS; m++)
            if (!is_optimal(sets + c, m, sides[m], costs[c])) return 0;
        for (int e = 0; e < EXAMPLES; e++) {
            const double lost = literal_value(sets + c, 0, e), won = literal_value(sets + c, 2, e);
            if (tallies[c][e][1] != (lost <= 0) + (won > 0)) return 0;
            if (!(fabs(tallies[c][e][CLASSES + 1] - (won - lost)) < 1e-10)) return 0;
        }
    }
    return 1;
}
