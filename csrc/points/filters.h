/* Listing the column points that may be within epsilon of a row panel. Include a lanes header
 * first.
 *
 * Every filter may keep too much and none drops a near point, so the choice among them affects
 * only the time. The box tests run in single precision, with a radius that is widened by all that
 * their rounding can do. The filter for wide points is in sift_body.h. */
#ifndef KTESN_FILTERS_H
#define KTESN_FILTERS_H

#include <float.h>
#include <math.h>

#include "lists.h"
#include "simd/loops.h"
#include "workspace.h"

#define ROUGH_VECTORS (PANEL / ROUGH_WIDTH)
#define ROUGH_BATCH (ROUGH_VECTORS > 8 ? 1 : 8 / ROUGH_VECTORS)

static inline int64_t list_all(const workspace *w, int64_t first, int64_t end) {
    int64_t count = 0;
    for (int64_t point = first; point < end; point++) w->listed[count++] = (int32_t)point;
    return count;
}

TARGET static inline unsigned within_radius(const workspace *w,
                                            const rough_lanes squares[ROUGH_VECTORS]) {
    unsigned near = 0;
    EACH(v, ROUGH_VECTORS)
        near |= rough_less(squares[v], rough_splat(w->radius_squared)) << v * ROUGH_WIDTH;
    return near;
}

/* Which of PANEL boxes are near one box; a bit each. A point is a box with equal corners. */
TARGET static inline unsigned near_boxes(const workspace *w, const float *low, const float *high,
                                         const float *lows, const float *highs) {
    rough_lanes gaps[ROUGH_VECTORS];
    EACH(v, ROUGH_VECTORS) gaps[v] = rough_splat(0.0f);
    for (int64_t at = 0; at < w->tile->rows->dims * PANEL; at += PANEL) {
        EACH(v, ROUGH_VECTORS) {
            const int64_t lanes_at = at + v * ROUGH_WIDTH;
            rough_lanes above = rough_sub(rough_load(lows + lanes_at), rough_splat(high[at]));
            rough_lanes below = rough_sub(rough_splat(low[at]), rough_load(highs + lanes_at));
            rough_lanes gap = rough_larger(rough_larger(above, below), rough_splat(0.0f));
            gaps[v] = rough_mul_add(gap, gap, gaps[v]);
        }
    }
    return within_radius(w, gaps);
}

TARGET static inline unsigned near_panel(const workspace *w, int64_t panel, const float *lows,
                                         const float *highs) {
    const ktesn_block *rows = w->tile->rows;
    const int64_t box = in_panels(panel, rows->dims);
    return near_boxes(w, rows->low + box, rows->high + box, lows, highs);
}

/* Box against box: lists in w->panels the near column panels, from `first` on. */
TARGET static int64_t list_near_panels(const workspace *w, int64_t panel, int64_t first) {
    const ktesn_block *columns = w->tile->columns;
    const int64_t dims = columns->dims, n_boxes = whole_panels(columns->n_panels);
    int64_t count = 0;
    for (int64_t start = first & -(PANEL * PANEL); start < n_boxes; start += PANEL * PANEL) {
        const int64_t outer = (n_boxes + start / PANEL) * dims;
        unsigned groups = near_panel(w, panel, columns->low + outer, columns->high + outer);
        for (; groups; groups &= groups - 1) {
            const int64_t group = start + lowest_bit(groups) * PANEL;
            if (group + PANEL <= first || group >= n_boxes) continue;
            const int64_t at = group * dims;
            unsigned near = near_panel(w, panel, columns->low + at, columns->high + at);
            if (group < first) near &= ~0u << (first - group);
            count = append_bits(w->panels, count, group, near);
        }
    }
    return count_below(w->panels, count, columns->n_panels);
}

/* Which points of a panel are near one box; a bit each. */
TARGET static inline unsigned near_points(const workspace *w, const float *low, const float *high,
                                          const float *points) {
    rough_lanes gaps[ROUGH_VECTORS];
    EACH(v, ROUGH_VECTORS) gaps[v] = rough_splat(0.0f);
    for (int64_t at = 0; at < w->tile->rows->dims * PANEL; at += PANEL) {
        EACH(v, ROUGH_VECTORS) {
            const rough_lanes point = rough_load(points + at + v * ROUGH_WIDTH);
            const rough_lanes above = rough_larger(point, rough_splat(low[at]));
            const rough_lanes gap = rough_sub(point, rough_smaller(above, rough_splat(high[at])));
            gaps[v] = rough_mul_add(gap, gap, gaps[v]);
        }
    }
    return within_radius(w, gaps);
}

/* Box against point: lists the near points of those panels. */
TARGET static int64_t list_by_box(const workspace *w, int64_t panel, int64_t n_panels) {
    const ktesn_block *rows = w->tile->rows, *columns = w->tile->columns;
    const int64_t box = in_panels(panel, rows->dims);
    int64_t count = 0;
    for (int64_t i = 0; i < n_panels; i++) {
        const int64_t first = (int64_t)w->panels[i] * PANEL;
        const float *points = columns->rough + first * columns->dims;
        const unsigned near = near_points(w, rows->low + box, rows->high + box, points);
        count = append_bits(w->listed, count, first, near);
    }
    return count_below(w->listed, count, columns->n_points);
}

/* The same for a few column points, such as one query's. Their own boxes would be too loose to
 * help, so each point meets the boxes of PANEL row panels at once. */
TARGET static int64_t list_of_few(workspace *w, int64_t panel) {
    const ktesn_block *rows = w->tile->rows, *columns = w->tile->columns;
    const int64_t dims = rows->dims, group = panel & -PANEL;
    for (int64_t i = 0; group != w->group && i < columns->n_points; i++) {
        const float *point = columns->rough + in_panels(i, dims);
        w->near_group[i] =
            near_boxes(w, point, point, rows->low + group * dims, rows->high + group * dims);
    }
    w->group = group;
    int64_t count = 0;
    for (int32_t i = 0; i < columns->n_points; i++) {
        w->listed[count] = i;
        count += w->near_group[i] >> (panel - group) & 1;
    }
    return count;
}

/* Point against point: keeps the listed points that are near some lane. */
TARGET static int64_t sieve(const workspace *w, int64_t panel, int64_t count) {
    const int64_t dims = w->tile->rows->dims;
    const float *row = w->tile->rows->rough + panel * PANEL * dims;
    int32_t *listed = w->listed;
    int64_t kept = 0;
    EACH(b, ROUGH_BATCH) listed[count + b] = 0;
    for (int64_t first = 0; first < count; first += ROUGH_BATCH) {
        const float *points[ROUGH_BATCH];
        rough_lanes squares[ROUGH_BATCH][ROUGH_VECTORS];
        EACH(b, ROUGH_BATCH) {
            points[b] = w->tile->columns->rough + in_panels(listed[first + b], dims);
            EACH(v, ROUGH_VECTORS) squares[b][v] = rough_splat(0.0f);
        }
        for (int64_t at = 0; at < dims * PANEL; at += PANEL) {
            EACH(b, ROUGH_BATCH)
                EACH(v, ROUGH_VECTORS) {
                    rough_lanes step = rough_sub(rough_load(row + at + v * ROUGH_WIDTH),
                                                 rough_splat(points[b][at]));
                    squares[b][v] = rough_mul_add(step, step, squares[b][v]);
                }
        }
        EACH(b, ROUGH_BATCH) {
            listed[kept] = listed[first + b];
            kept += (within_radius(w, squares[b]) != 0) & (first + b < count);
        }
    }
    return kept;
}

/* The hashes of the cells that one lane's ball meets. Returns how many. */
static inline int cells_around(const cell_list *cells, const double *along,
                               uint64_t hashes[1 << AXES]) {
    int count = 1;
    hashes[0] = 0;
    EACH(axis, AXES) {
        const uint64_t index = cell_index(along[axis * PANEL] - cells->reach);
        for (int c = 0; c < count; c++) {
            hashes[c] += index * CELL_STEPS[axis];
            hashes[count + c] = hashes[c] + CELL_STEPS[axis];
        }
        count <<= cell_index(along[axis * PANEL] + cells->reach) != index;
    }
    return count;
}

/* Lists the points of the cells around the panel, or returns -1 if they are more than `limit`. */
TARGET static int64_t list_by_cells(const workspace *w, int64_t panel, int64_t first,
                                    int64_t limit) {
    const ktesn_block *rows = w->tile->rows;
    const cell_list *cells = &w->tile->columns->cells;
    double along[AXES * PANEL];
    project(cells, rows->points + panel * PANEL * rows->dims, rows->dims, along);

    /* Lanes share cells and cells share buckets, but a bucket must be listed once. */
    const int32_t *buckets[PANEL << AXES];
    int n_buckets = 0;
    for (int lane = 0; lane < PANEL; lane++) {
        uint64_t hashes[1 << AXES];
        for (int c = cells_around(cells, along + lane, hashes); c--;) {
            const int32_t *bucket = cells->starts + (hashes[c] >> cells->shift);
            if (bucket[0] == bucket[1]) continue;
            int seen = 0;
            for (int b = 0; b < n_buckets; b++) seen |= buckets[b] == bucket;
            if (seen) continue;
            buckets[n_buckets++] = bucket;
            if ((limit -= bucket[1] - bucket[0]) < 0) return -1;
        }
    }

    int64_t count = 0;
    for (int b = 0; b < n_buckets; b++) {
        for (int32_t i = buckets[b][0]; i < buckets[b][1]; i++) {
            w->listed[count] = cells->points[i];
            count += cells->points[i] >= first * PANEL;
        }
    }
    return count;
}

/* Whether the panel is wider than a ball, so that its box says little about its points. */
static inline int is_loose(const workspace *w, int64_t panel) {
    const ktesn_block *rows = w->tile->rows;
    const int64_t box = in_panels(panel, rows->dims);
    float diagonal = 0;
    for (int64_t at = box; at < box + rows->dims * PANEL; at += PANEL)
        diagonal += (rows->high[at] - rows->low[at]) * (rows->high[at] - rows->low[at]);
    return diagonal > 4 * w->radius_squared;
}

/* Codes compare only on one grid. Where the blocks were packed apart, the larger one that has a
 * grid lends it, and the other is coded anew into `recoded`. Returns 0, or -1 when out of memory.
 */
static inline int share_grid(workspace *w, coded_points *recoded) {
    const ktesn_block *rows = w->tile->rows, *columns = w->tile->columns;
    w->row_codes = &rows->coded;
    w->column_codes = &columns->coded;
    if (rows->coded.grid == columns->coded.grid) return 0;
    const int rows_lend =
        !columns->coded.grid || (rows->coded.grid && rows->n_points >= columns->n_points);
    const ktesn_block *lender = rows_lend ? rows : columns, *other = rows_lend ? columns : rows;
    *(rows_lend ? &w->column_codes : &w->row_codes) = recoded;
    return ktesn_code_points(recoded, lender->coded.grid, other);
}

/* Sets the workspace up for the path that suits both blocks. Returns as share_grid does. */
static inline int choose_filter(workspace *w, coded_points *recoded) {
    const ktesn_block *rows = w->tile->rows, *columns = w->tile->columns;
    if (rows->path == KTESN_CODES || columns->path == KTESN_CODES) {
        w->path = KTESN_CODES;
        return share_grid(w, recoded);
    }
    w->path = rows->path == columns->path ? rows->path : KTESN_AUTO;
    const double radius = columns->epsilon + columns->blur + rows->blur;
    const double squared = radius * radius * (1 + (double)(columns->dims + 8) * FLT_EPSILON);
    w->radius_squared = (float)fmin(squared, FLT_MAX);
    return 0;
}

/* Lists in w->listed the candidates in the column panels from `first` on. */
TARGET static int64_t list_candidates(workspace *w, int64_t panel, int64_t first) {
    const ktesn_block *columns = w->tile->columns;
    const ktesn_path path = w->path;
    const int64_t dims = columns->dims, n_later = columns->n_panels - first;
    if (n_later <= 0) return 0;
    if (path == KTESN_DENSE) return list_all(w, first * PANEL, columns->n_points);
    if (path != KTESN_CELLS && columns->n_points <= FEW_POINTS && w->tile->rows->n_panels > PANEL)
        return list_of_few(w, panel);

    /* Each try of the cell list gives up where it would list more than it saves. */
    const int has_cells = columns->cells.starts && path != KTESN_BOXES, loose = is_loose(w, panel);
    int64_t count = -1;
    if (has_cells && path == KTESN_CELLS) count = list_by_cells(w, panel, first, columns->n_points);
    else if (has_cells && n_later / PANEL * dims > LOOKUP_COST / 2)
        count = list_by_cells(w, panel, first, n_later / 4);
    if (count < 0) {
        const int64_t n_near = list_near_panels(w, panel, first);
        if (has_cells && loose && n_near * dims > LOOKUP_COST)
            count = list_by_cells(w, panel, first, 2 * n_near);
        if (count < 0) count = list_by_box(w, panel, n_near);
    }
    return loose ? sieve(w, panel, count) : count;
}

#endif
