/* Every path must give the literal sum. */
#include "points/points.h"
#include "check.h"

enum { SETS = 70, EACH_SET = 6, POINTS = 300, MOST_DIMS = 67, STRIDE = 128, SLOTS = 96 };
enum { LONG = 300, MEMBERS = SETS * EACH_SET + LONG }; /* the last set needs a spare slot */

static double points[POINTS * MOST_DIMS], weights[MEMBERS], axes[KTESN_AXES * MOST_DIMS];
static int32_t members[MEMBERS], owners[MEMBERS];
static int64_t offsets[SETS + 1];
static double expected[SETS][SETS], sums[SLOTS][STRIDE];
static float single_sums[SLOTS][STRIDE];

/* Five clusters, each about as wide as epsilon. */
static ktesn_sets make_sets(int dims, double epsilon) {
    for (int i = 0; i < POINTS * dims; i++)
        points[i] = i < 5 * dims ? uniform()
                                 : points[i % (5 * dims)] + uniform() * 2 * epsilon / sqrt(dims);
    for (int i = 0; i < MEMBERS; i++) {
        members[i] = (int32_t)(uniform() * (i % 3 ? POINTS : 9)); /* many sets share some */
        owners[i] = i < SETS * EACH_SET ? i / EACH_SET : SETS - 1;
        weights[i] = 0.5 + uniform();
    }
    for (int s = 0; s <= SETS; s++) offsets[s] = s < SETS ? s * EACH_SET : MEMBERS;
    for (int i = 0; i < KTESN_AXES * dims; i++) axes[i] = i / dims == i % dims;
    return (ktesn_sets){dims, points, SETS, offsets, members, weights};
}

static void sum_literally(int dims, double epsilon, double exponent) {
    memset(expected, 0, sizeof expected);
    for (int i = 0; i < MEMBERS; i++) {
        for (int j = 0; j < MEMBERS; j++) {
            double square = 0;
            for (int d = 0; d < dims; d++) {
                double step = points[members[i] * dims + d] - points[members[j] * dims + d];
                square += step * step;
            }
            if (sqrt(square) < epsilon)
                expected[owners[i]][owners[j]] +=
                    weights[i] * weights[j] * epsilon * pow(1 - sqrt(square) / epsilon, exponent);
        }
    }
}

static int agrees_in(int single, const char *instruction_set, ktesn_tile tile) {
    static double found[SETS][SETS];
    memset(found, 0, sizeof found);
    tile.sums = single ? (void *)single_sums : (void *)sums;
    for (tile.strip = 0; tile.strip < tile.n_strips; tile.strip++) {
        memset(tile.sums, 0, single ? sizeof single_sums : sizeof sums);
        if (ktesn_sum_in(instruction_set, single)(&tile)) return 0;
        for (int s = 0; s < SETS; s++) {
            for (int t = 0; t < SETS; t++) {
                const double sum = single ? single_sums[s][t] : sums[s][t];
                found[s][t] += sum;
                if (tile.rows == tile.columns) found[t][s] += sum;
            }
        }
    }
    const double allowed = single ? 1e-5 : 1e-12;
    for (int s = 0; s < SETS; s++)
        for (int t = 0; t < SETS; t++)
            if (!(fabs(found[s][t] - expected[s][t]) <=
                  allowed * sqrt(expected[s][s] * expected[t][t])))
                return 0;
    return 1;
}

static int agrees(const char *instruction_set, ktesn_tile tile) {
    return agrees_in(0, instruction_set, tile) &&
           (!ktesn_fits_single(tile.rows, tile.exponent) || agrees_in(1, instruction_set, tile));
}

/* Sums a block of each plan with one of every plan. The second grid clamps most points. */
static int all_plans_agree(const char *simd, const ktesn_sets *sets, double epsilon,
                           double exponent) {
    const int64_t n_axes = sets->dims < KTESN_AXES ? sets->dims : KTESN_AXES;
    const ktesn_grid grids[] = {{points, 1 / 64., n_axes, axes, 1 / 50.},
                                {points, epsilon / 200, 0, NULL, epsilon}};
    const ktesn_plan plans[] = {
        {epsilon, KTESN_AUTO, axes, NULL, 0},       {epsilon, KTESN_CELLS, axes, NULL, 0},
        {epsilon, KTESN_BOXES, NULL, NULL, 0},      {epsilon, KTESN_DENSE, NULL, NULL, 0},
        {epsilon, KTESN_CODES, NULL, &grids[0], 0}, {epsilon, KTESN_CODES, NULL, &grids[1], 0}};
    enum { PLANS = sizeof plans / sizeof *plans };
    const int32_t stop = 0;
    int all_agree = 1;

    for (int i = 0; i < PLANS * PLANS; i++) {
        ktesn_block *rows = ktesn_pack(sets, &plans[i / PLANS]);
        ktesn_block *columns = ktesn_pack(sets, &plans[i % PLANS]);
        ktesn_tile tile = {rows, columns, exponent, 0, 3, NULL, STRIDE, &stop};
        ktesn_tile own = {rows, rows, exponent, 0, 3, NULL, STRIDE, &stop};
        if (!rows || !columns || !agrees(simd, tile) || !(i % PLANS || agrees(simd, own))) {
            printf("%d dimensions, plans %d and %d\n", (int)sets->dims, i / PLANS, i % PLANS);
            all_agree = 0;
        }
        ktesn_free(rows);
        ktesn_free(columns);
    }
    return all_agree;
}

static int is_right(const char *instruction_set) {
    static const struct {
        int dims;
        double epsilon, exponent;
    } cases[] = {{1, 0.01, 1}, {3, 1e-9, 2.5}, {10, 0.1, 1},
                 {25, 0.2, 6}, {4, 1e6, 1},    {MOST_DIMS, 1, 1}};
    int right = 1;
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        const ktesn_sets sets = make_sets(cases[c].dims, cases[c].epsilon);
        sum_literally(cases[c].dims, cases[c].epsilon, cases[c].exponent);
        right &= all_plans_agree(instruction_set, &sets, cases[c].epsilon, cases[c].exponent);
    }
    return right;
}
