/* From weighted point sets to a block: distinct points in panels, each knowing its sets. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "block.h"
#include "simd/loops.h"

/* Below this many points, ordering them costs more than the pairs it would save. */
#define WORTH_ORDERING 64
#define MANY_SETS 32
#define ROUGH_LIMIT 1e12
/* Past these, a block is left to double precision. */
#define MOST_SPARE 2048
#define LONGEST_SINGLE (64 * KTESN_SHORT_SUM)

/* An open hash table from a point of the sets to its place in the block. */
typedef struct {
    int32_t point, place;
} slot;

typedef struct {
    slot *slots;
    int bits;
} place_table;

static slot *find(const place_table *table, int32_t point) {
    uint64_t i = (uint64_t)point * CELL_STEPS[0] >> (64 - table->bits);
    while (table->slots[i].point != point && table->slots[i].point >= 0)
        i = (i + 1) & (((uint64_t)1 << table->bits) - 1);
    return &table->slots[i];
}

static int64_t list_distinct(const ktesn_sets *sets, const place_table *table, int32_t *order) {
    int64_t count = 0;
    memset(table->slots, -1, sizeof(slot) << table->bits);
    for (int64_t i = sets->offsets[0]; i < sets->offsets[sets->n_sets]; i++) {
        slot *found = find(table, sets->members[i]);
        if (found->point < 0) order[count++] = found->point = sets->members[i];
        found->place += found->place < MANY_SETS; /* until there are places, it counts sets */
    }
    return count;
}

/* Loops over a point's sets end where the branch predictor expects if the points before it had as
 * many. A stable counting sort also leaves the points of a single set together. */
static int sort_by_sets(const place_table *table, int32_t *order, int64_t count) {
    int64_t starts[MANY_SETS + 2] = {0};
    int32_t *unsorted = malloc((size_t)(count + 1) * sizeof(int32_t));
    if (!unsorted) return -1;
    memcpy(unsorted, order, (size_t)count * sizeof(int32_t));
    for (int64_t i = 0; i < count; i++) starts[MANY_SETS - find(table, order[i])->place + 1]++;
    for (int n = 0; n <= MANY_SETS; n++) starts[n + 1] += starts[n];
    for (int64_t i = 0; i < count; i++)
        order[starts[MANY_SETS - find(table, unsorted[i])->place]++] = unsorted[i];
    free(unsorted);
    return 0;
}

static int allocate_owners(ktesn_block *block, const int64_t *offsets) {
    for (int64_t set = 0; set < block->n_sets; set++) {
        const int64_t length = offsets[set + 1] - offsets[set];
        if (length > block->longest) block->longest = length;
        block->n_spare += (length - 1) / KTESN_SHORT_SUM;
    }
    if (block->n_spare > MOST_SPARE || block->longest > LONGEST_SINGLE) block->n_spare = 0;
    const size_t n_members = (size_t)(offsets[block->n_sets] - offsets[0]) + 1;
    const size_t n_spare = (size_t)block->n_spare;
    block->starts = calloc((size_t)block->n_panels * PANEL + 2, sizeof(int32_t));
    block->owners = malloc(((n_spare ? 2 : 1) * n_members + n_spare) * sizeof(int32_t));
    block->weights = malloc(n_members * (sizeof(double) + sizeof(float)));
    if (!block->starts || !block->owners || !block->weights) return -1;
    block->slots = block->owners + (n_spare ? n_members : 0);
    block->homes = block->slots + n_members;
    block->rough_weights = (float *)(block->weights + n_members);
    return 0;
}

/* Transposes the sets' memberships by a counting sort. */
static int list_owners(ktesn_block *block, const ktesn_sets *sets, const place_table *table) {
    const int64_t *offsets = sets->offsets, n_places = block->n_panels * PANEL;
    if (allocate_owners(block, offsets)) return -1;
    int32_t *starts = block->starts, n_used = 0;
    for (int64_t i = offsets[0]; i < offsets[sets->n_sets]; i++)
        starts[find(table, sets->members[i])->place + 2]++;
    for (int64_t place = 0; place < n_places; place++) starts[place + 2] += starts[place + 1];
    for (int32_t set = 0; set < sets->n_sets; set++) {
        int32_t slot = set;
        for (int64_t i = offsets[set]; i < offsets[set + 1]; i++) {
            if (block->n_spare && i > offsets[set] && (i - offsets[set]) % KTESN_SHORT_SUM == 0) {
                slot = (int32_t)first_spare(block) + n_used;
                block->homes[n_used++] = set;
            }
            int32_t at = starts[find(table, sets->members[i])->place + 1]++;
            block->owners[at] = set, block->slots[at] = slot;
            block->rough_weights[at] = (float)(block->weights[at] = sets->weights[i]);
        }
    }
    return 0;
}

/* Clamping brings no two points further apart, and keeps their squared distance finite. */
static inline float roughly(double value) {
    return (float)(value < -ROUGH_LIMIT ? -ROUGH_LIMIT : value > ROUGH_LIMIT ? ROUGH_LIMIT : value);
}

static int fill_panels(ktesn_block *block, const ktesn_sets *sets, const int32_t *order) {
    const int64_t dims = block->dims, n_places = block->n_panels * PANEL;
    if (!(block->points = new_lines(n_places * dims, sizeof(double)))) return -1;
    for (int64_t place = 0; place < n_places; place++) {
        const double *restrict from = sets->points + order[place] * dims;
        double *restrict to = block->points + in_panels(place, dims);
        for (int64_t d = 0; d < dims; d++) to[d * PANEL] = from[d];
    }
    return 0;
}

static int fill_rows(ktesn_block *block, const ktesn_sets *sets, const int32_t *order) {
    const int64_t dims = block->dims, pitch = row_pitch(dims), n_places = block->n_panels * PANEL;
    if (!(block->points = new_lines(n_places * pitch, sizeof(double)))) return -1;
    for (int64_t place = 0; place < n_places; place++) {
        double *row = block->points + place * pitch;
        memcpy(row, sets->points + order[place] * dims, (size_t)dims * sizeof(double));
        for (int64_t d = dims; d < pitch; d++) row[d] = 0;
    }
    return 0;
}

/* The box around `count` <= PANEL boxes of one panel becomes box number `at`. */
static inline void enclose(ktesn_block *block, int64_t at, const float *lows, const float *highs,
                           int64_t count) {
    for (int64_t d = 0; d < block->dims; d++, lows += PANEL, highs += PANEL) {
        float low = lows[0], high = highs[0];
        for (int lane = 1; lane < count; lane++) {
            low = lows[lane] < low ? lows[lane] : low;
            high = highs[lane] > high ? highs[lane] : high;
        }
        block->low[in_panels(at, block->dims) + d * PANEL] = low;
        block->high[in_panels(at, block->dims) + d * PANEL] = high;
    }
}

CLONED static int fill_boxes(ktesn_block *block) {
    const int64_t dims = block->dims, n_panels = block->n_panels, n_places = n_panels * PANEL;
    const int64_t n_inner = whole_panels(n_panels),
                  n_boxes = n_inner + whole_panels(n_inner / PANEL);
    if (!(block->rough = new_lines((n_places + 2 * n_boxes) * dims, sizeof(float)))) return -1;
    block->low =
        memset(block->rough + n_places * dims, 0, (size_t)(2 * n_boxes * dims) * sizeof(float));
    block->high = block->low + n_boxes * dims;

    for (int64_t at = 0; at < n_places * dims; at++) block->rough[at] = roughly(block->points[at]);
    for (int64_t panel = 0; panel < n_panels; panel++) {
        const float *points = block->rough + panel * PANEL * dims;
        enclose(block, panel, points, points, PANEL);
    }
    for (int64_t first = 0; first < n_panels; first += PANEL)
        enclose(block, n_inner + first / PANEL, block->low + first * dims,
                block->high + first * dims, n_panels - first < PANEL ? n_panels - first : PANEL);
    return 0;
}

/* Measures the box around all the points, and builds the cell list in it if there are axes. */
CLONED static int measure(ktesn_block *block, const ktesn_sets *sets, const int32_t *order,
                          const double *axes) {
    const int64_t dims = block->dims;
    if (!block->n_points) return 0;
    double *low = malloc((size_t)(2 * dims) * sizeof(double)), norm = 0;
    if (!low) return -1;
    double *high = low + dims;
    for (int64_t d = 0; d < dims; d++) low[d] = INFINITY, high[d] = -INFINITY;
    for (int64_t i = 0; i < block->n_points; i++) {
        const double *point = sets->points + order[i] * dims;
        for (int64_t d = 0; d < dims; d++) {
            low[d] = point[d] < low[d] ? point[d] : low[d];
            high[d] = point[d] > high[d] ? point[d] : high[d];
        }
    }
    for (int64_t d = 0; d < dims; d++) {
        const double size = fmax(-low[d], high[d]);
        norm += size * size, block->extent = fmax(block->extent, size);
    }
    block->blur = sqrt(norm) * FLT_EPSILON + 1 / ROUGH_LIMIT;
    const int failed = axes && ktesn_build_cells(block, axes, low, high);
    free(low);
    return -failed;
}

static int fill(ktesn_block *block, const ktesn_sets *sets, const ktesn_plan *plan,
                const place_table *table, int32_t *order) {
    const int64_t count = block->n_points = list_distinct(sets, table, order);
    const int boxed = plan->path != KTESN_CODES;
    block->n_panels = whole_panels(count) / PANEL;
    if (count > WORTH_ORDERING &&
        (plan->path == KTESN_DENSE
             ? sort_by_sets(table, order, count)
             : ktesn_order_points(sets->points, sets->dims, order, count, boxed)))
        return -1;
    for (int32_t place = 0; place < count; place++) find(table, order[place])->place = place;
    for (int64_t place = count; place % PANEL; place++) order[place] = order[count - 1];
    if (list_owners(block, sets, table)) return -1;
    if (plan->alone && count <= WORTH_ORDERING) {
        block->path = KTESN_DENSE; /* filters would cost more than all the pairs */
        return fill_panels(block, sets, order);
    }
    if (!boxed)
        return fill_rows(block, sets, order) || measure(block, sets, order, NULL) ||
               ktesn_code_points(&block->coded, plan->grid, block);
    const int needs_cells =
        plan->path == KTESN_CELLS || block->n_panels * sets->dims > 2 * LOOKUP_COST;
    return fill_panels(block, sets, order) || fill_boxes(block) ||
           measure(block, sets, order, needs_cells ? plan->cell_axes : NULL);
}

ktesn_block *ktesn_pack(const ktesn_sets *sets, const ktesn_plan *plan) {
    const int64_t n_members = sets->offsets[sets->n_sets] - sets->offsets[0];
    place_table table = {.bits = 2};
    while ((int64_t)1 << table.bits < 2 * n_members) table.bits++;
    table.slots = malloc(sizeof(slot) << table.bits);
    int32_t *order = malloc((size_t)(n_members + PANEL) * sizeof(int32_t));
    ktesn_block *block = malloc(sizeof(ktesn_block));

    if (block)
        *block = (ktesn_block){.epsilon = plan->epsilon,
                               .path = plan->path,
                               .dims = sets->dims,
                               .n_sets = sets->n_sets};
    if (!table.slots || !order || !block || fill(block, sets, plan, &table, order)) {
        ktesn_free(block);
        block = NULL;
    }
    free(table.slots);
    free(order);
    return block;
}

void ktesn_free(ktesn_block *block) {
    if (!block) return;
    free_lines(block->points);
    free_lines(block->rough);
    ktesn_free_codes(&block->coded);
    free(block->starts);
    free(block->owners);
    free(block->weights);
    free(block->cells.centre);
    free(block->cells.starts);
    free(block->cells.points);
    free(block);
}

int64_t ktesn_count_points(const ktesn_block *block) { return block->n_points; }

int64_t ktesn_count_slots(const ktesn_block *block) {
    return block->n_spare ? first_spare(block) + block->n_spare : block->n_sets;
}

/* Rounding the coordinates moves a distance by up to some 2e-8 of the points' length, and a weight
 * by the exponent times that. A fractional power is steep without bound near epsilon. */
int ktesn_fits_single(const ktesn_block *block, double exponent) {
    const double length = fmax(sqrt((double)block->dims), 3) * (block->extent + block->epsilon);
    return exponent == floor(exponent) && exponent * length <= 400 * block->epsilon &&
           block->epsilon > 1e-9 && block->epsilon < 1e9 &&
           (block->n_spare || block->longest <= KTESN_SHORT_SUM);
}
