/* Building a block's cell list. An orthonormal projection never lengthens a distance, so two
 * points within epsilon are within epsilon on each axis too. */
#include <math.h>
#include <string.h>

#include "block.h"

/* Cells twice as wide as the reach: a ball then meets at most two of them on each axis. */
static void choose_grid(cell_list *cells, int64_t dims, double epsilon, const double *low,
                        const double *high) {
    double diagonal = 0;
    for (int64_t d = 0; d < dims; d++) {
        cells->centre[d] = (low[d] + high[d]) / 2;
        diagonal += (high[d] - low[d]) * (high[d] - low[d]);
    }
    diagonal = sqrt(diagonal);
    /* A projection is off by some dims * 2^-53 of the distance from the centre. */
    double reach = epsilon + (epsilon + diagonal) * (double)(dims + 16) * 0x1p-46;
    double side = fmax(2.001 * reach, diagonal / CELL_LIMIT);
    cells->per_side = 1 / side;
    cells->reach = reach / side;
}

CLONED static void hash_panel(const cell_list *cells, const double *panel, int64_t dims,
                              uint32_t buckets[PANEL]) {
    double along[AXES * PANEL];
    project(cells, panel, dims, along);
    for (int lane = 0; lane < PANEL; lane++) {
        uint64_t hash = 0;
        EACH(axis, AXES) hash += cell_index(along[axis * PANEL + lane]) * CELL_STEPS[axis];
        buckets[lane] = (uint32_t)(hash >> cells->shift);
    }
}

int ktesn_build_cells(ktesn_block *block, const double *axes, const double *low,
                      const double *high) {
    cell_list *cells = &block->cells;
    const int64_t dims = block->dims, count = block->n_points;
    int bits = 4;
    while ((int64_t)1 << bits < 2 * count) bits++;
    const int64_t n_buckets = (int64_t)1 << bits;

    cells->shift = 64 - bits;
    cells->centre = malloc((size_t)((1 + AXES) * dims) * sizeof(double));
    cells->starts = calloc((size_t)n_buckets + 2, sizeof(int32_t));
    cells->points = malloc((size_t)count * sizeof(int32_t));
    uint32_t *buckets = malloc((size_t)whole_panels(count) * sizeof(uint32_t));
    if (!cells->centre || !cells->starts || !cells->points || !buckets) {
        free(buckets);
        return -1;
    }
    cells->axes = memcpy(cells->centre + dims, axes, (size_t)(AXES * dims) * sizeof(double));
    choose_grid(cells, dims, block->epsilon, low, high);

    for (int64_t first = 0; first < count; first += PANEL)
        hash_panel(cells, block->points + first * dims, dims, buckets + first);
    for (int64_t point = 0; point < count; point++) cells->starts[buckets[point] + (int64_t)2]++;
    for (int64_t b = 0; b < n_buckets; b++) cells->starts[b + 2] += cells->starts[b + 1];
    for (int32_t point = 0; point < count; point++)
        cells->points[cells->starts[buckets[point] + (int64_t)1]++] = point;
    free(buckets);
    return 0;
}
