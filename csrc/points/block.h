/* The layout of a packed block, shared by the code that writes it and the kernels that read it. */
#ifndef KTESN_BLOCK_H
#define KTESN_BLOCK_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include "codes.h"
#include "points.h"
#include "simd/lines.h"
#include "simd/loops.h"

#define PANEL KTESN_PANEL
#define AXES KTESN_AXES

/* Looking a panel up in the cell list takes as long as testing boxes in this many dimensions. */
#define LOOKUP_COST 4000

/* A spatial hash of the block's points, projected on a few axes. */
typedef struct {
    double *centre, *axes;
    double per_side; /* 1 / the side of a cell */
    double reach;    /* epsilon and a margin for rounding, in sides; at most a half */
    int shift;       /* from a 64-bit hash to a bucket */
    int32_t *starts; /* bucket b holds points[starts[b]] up to points[starts[b + 1]] */
    int32_t *points;
} cell_list;

struct ktesn_block {
    double epsilon;
    ktesn_path path;
    int64_t dims, n_sets, n_points, n_panels;
    /* In panel layout, or for KTESN_CODES a row each. The last point repeats to fill its panel. */
    double *points;
    /* The box tests run in single precision, on the points and on the corners of each panel's
     * bounding box, all in panel layout. After whole panels of those boxes come the boxes around
     * each such panel. No rough point is further than `blur` from its own.
     * A block for KTESN_CODES has codes instead. */
    float *rough, *low, *high;
    double blur, extent; /* the latter is the largest size of a coordinate */
    coded_points coded;
    /* Point p is in set owners[i] with weights[i], for starts[p] <= i < starts[p + 1]. */
    int32_t *starts, *owners;
    double *weights;
    /* For single precision. A set sums KTESN_SHORT_SUM members in its own slot and as many in each
     * of its spare ones. Without spare slots, `slots` is `owners`. */
    float *rough_weights;
    int32_t *slots, *homes; /* of each member; the set of each spare slot */
    int64_t n_spare, longest;
    cell_list cells; /* cells.starts is NULL where there is none */
};

/* Panel layout is [item / PANEL][dimension][item % PANEL]. This is an item's first coordinate. */
static inline int64_t in_panels(int64_t item, int64_t dims) {
    return (item & -PANEL) * dims + (item & (PANEL - 1));
}

/* Where each point has a row, zeros fill it up to whole cache lines. */
static inline int64_t row_pitch(int64_t dims) { return (dims + 7) & -8; }

static inline int64_t whole_panels(int64_t count) { return (count + PANEL - 1) & -PANEL; }

static inline int64_t first_spare(const ktesn_block *block) { return whole_panels(block->n_sets); }

/* Clamping keeps the order of coordinates, so it puts no near pair into far cells. */
#define CELL_LIMIT 1048576.0
static inline uint64_t cell_index(double sides) {
    sides = sides < -CELL_LIMIT ? -CELL_LIMIT : sides > CELL_LIMIT ? CELL_LIMIT : sides;
    return (uint64_t)(int64_t)(sides + CELL_LIMIT);
}

/* A panel's coordinates on the axes of a cell list, in sides of a cell. */
static inline void project(const cell_list *cells, const double *restrict panel, int64_t dims,
                           double *restrict along) {
    for (int axis = 0; axis < AXES; axis++) {
        double sums[PANEL] = {0};
        for (int64_t d = 0; d < dims; d++) {
            const double centre = cells->centre[d], weight = cells->axes[axis * dims + d];
            ACROSS(lane, PANEL) sums[lane] += (panel[d * PANEL + lane] - centre) * weight;
        }
        ACROSS(lane, PANEL) along[axis * PANEL + lane] = sums[lane] * cells->per_side;
    }
}

/* A cell's hash is the sum of its indices times these, so that a neighbour's is one add away. */
static const uint64_t CELL_STEPS[AXES] = {0x9E3779B97F4A7C15u, 0xC2B2AE3D27D4EB4Fu,
                                          0xD6E8FEB86659FD93u, 0xA0761D6478BD642Fu};

/* Returns 0, or -1 when out of memory. `low` and `high` bound all the block's points. */
int ktesn_build_cells(ktesn_block *block, const double *axes, const double *low,
                      const double *high);

/* Reorders `order`, a list of rows of `points`, so that each run of PANEL lies close together:
 * within a small box if `boxed`, and else within a small ball. */
int ktesn_order_points(const double *points, int64_t dims, int32_t *order, int64_t count,
                       int boxed);

#endif
