/* Listing the column points that may be within epsilon of a row panel. Part of tile.h. */

/* Which of PANEL boxes come within the radius of one box; a bit each. All in panel layout. */
TARGET static inline unsigned near_boxes(const double *low, const double *high,
                                         const double *lows, const double *highs, int64_t dims,
                                         double radius_squared) {
    lanes gaps[VECTORS];
    EACH(v, VECTORS) gaps[v] = splat(0.0);
    for (int64_t at = 0; at < dims * PANEL; at += PANEL) {
        EACH(v, VECTORS) {
            lanes above = sub(load(lows + at + v * WIDTH), splat(high[at]));
            lanes below = sub(splat(low[at]), load(highs + at + v * WIDTH));
            lanes gap = larger(larger(above, below), splat(0.0));
            gaps[v] = mul_add(gap, gap, gaps[v]);
        }
    }
    unsigned near = 0;
    EACH(v, VECTORS) near |= less(gaps[v], splat(radius_squared)) << (v * WIDTH);
    return near;
}

static inline int lowest_bit(unsigned bits) {
#ifdef __GNUC__
    return __builtin_ctz(bits);
#else
    int place = 0;
    while (!(bits >> place & 1)) place++;
    return place;
#endif
}

/* Boxes against boxes, then the row's box against each point of the panels that remain. */
TARGET static int64_t list_by_boxes(const workspace *w, int64_t panel, int64_t first) {
    const ktesn_block *columns = w->tile->columns;
    const int64_t dims = columns->dims;
    const double *low = w->tile->rows->low + in_panels(panel, dims);
    const double *high = w->tile->rows->high + in_panels(panel, dims);
    int64_t count = 0;
    for (int64_t group = first / PANEL & -PANEL; group < columns->n_panels; group += PANEL) {
        unsigned panels = near_boxes(low, high, columns->low + group * dims,
                                     columns->high + group * dims, dims, w->radius_squared);
        for (; panels; panels &= panels - 1) {
            const int64_t start = (group + lowest_bit(panels)) * PANEL;
            if (start < first || start >= columns->n_points) continue;
            const double *points = columns->points + start * dims;
            unsigned near = near_boxes(low, high, points, points, dims, w->radius_squared);
            EACH(lane, PANEL) {
                w->listed[count] = (int32_t)start + lane;
                count += near >> lane & 1;
            }
        }
    }
    while (count && w->listed[count - 1] >= columns->n_points) count--;
    return count;
}

/* A panel's coordinates on the axes of a cell list, in sides of a cell. */
TARGET static inline void project(const cell_list *cells, const double *panel, int64_t dims,
                                  double along[AXES * PANEL]) {
    EACH(v, VECTORS) {
        lanes sums[AXES];
        EACH(axis, AXES) sums[axis] = splat(0.0);
        for (int64_t d = 0; d < dims; d++) {
            lanes offset = sub(load(panel + d * PANEL + v * WIDTH), splat(cells->centre[d]));
            EACH(axis, AXES)
            sums[axis] = mul_add(offset, splat(cells->axes[axis * dims + d]), sums[axis]);
        }
        EACH(axis, AXES) store(along + axis * PANEL + v * WIDTH, mul(sums[axis], splat(cells->per_side)));
    }
}

/* The points in the cells that the panel's balls meet, or -1 if there are more than `limit`. */
TARGET static int64_t list_by_cells(const workspace *w, int64_t panel, int64_t first,
                                    int64_t limit) {
    const ktesn_block *rows = w->tile->rows;
    const cell_list *cells = &w->tile->columns->cells;
    double along[AXES * PANEL];
    project(cells, rows->points + panel * PANEL * rows->dims, rows->dims, along);

    uint32_t buckets[PANEL << AXES];
    int n_buckets = 0;
    int64_t total = 0;
    for (int lane = 0; lane < PANEL; lane++) {
        uint64_t hashes[1 << AXES] = {0};
        int n_cells = 1;
        EACH(axis, AXES) {
            uint64_t index = cell_index(along[axis * PANEL + lane] - cells->reach);
            for (int c = 0; c < n_cells; c++) {
                hashes[c] += index * CELL_STEPS[axis];
                hashes[n_cells + c] = hashes[c] + CELL_STEPS[axis];
            }
            n_cells <<= cell_index(along[axis * PANEL + lane] + cells->reach) != index;
        }
        for (int c = 0; c < n_cells; c++) {
            const uint32_t bucket = (uint32_t)(hashes[c] >> cells->shift);
            const int32_t size = cells->starts[bucket + (int64_t)1] - cells->starts[bucket];
            if (!size) continue;
            int seen = 0;
            for (int b = 0; b < n_buckets; b++) seen |= buckets[b] == bucket;
            if (seen) continue;
            buckets[n_buckets++] = bucket;
            if ((total += size) > limit) return -1;
        }
    }

    int64_t count = 0;
    for (int b = 0; b < n_buckets; b++) {
        for (int32_t i = cells->starts[buckets[b]]; i < cells->starts[buckets[b] + (int64_t)1]; i++) {
            w->listed[count] = cells->points[i];
            count += cells->points[i] >= first;
        }
    }
    return count;
}

static inline int64_t list_all(const workspace *w, int64_t first, int64_t end) {
    int64_t count = 0;
    for (int64_t point = first; point < end; point++) w->listed[count++] = (int32_t)point;
    return count;
}

/* Cells win where they hold less than this share of the points: scanning every box costs as
 * much as measuring the distances to that many. */
#define CELLS_WIN_BELOW 32

/* Lists candidates among the column points from `first` on, which starts a panel. */
TARGET static int64_t list_candidates(const workspace *w, int64_t panel, int64_t first) {
    const ktesn_block *columns = w->tile->columns;
    const ktesn_path path = w->tile->path;
    if (first >= columns->n_points) return 0;
    if (path == KTESN_DENSE || (path == KTESN_AUTO && columns->crowded))
        return list_all(w, first, columns->n_points);
    if (path != KTESN_BOXES && columns->cells.starts) {
        int64_t limit = columns->n_points / (path == KTESN_CELLS ? 1 : CELLS_WIN_BELOW);
        int64_t count = list_by_cells(w, panel, first, limit);
        if (count >= 0) return count;
    }
    return list_by_boxes(w, panel, first);
}
