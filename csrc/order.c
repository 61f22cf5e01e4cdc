/* Grouping points into panels with small bounding boxes, by cutting as a k-d tree does. */
#include "block.h"

#define SAMPLE 8

typedef struct {
    double key;
    int32_t point;
} entry;

typedef struct {
    const double *points;
    int64_t dims;
} cloud;

/* The dimension in which a sample of the entries spreads most. */
static int64_t widest_dimension(const cloud *c, const entry *entries, int64_t count) {
    const double *sample[SAMPLE];
    for (int s = 0; s < SAMPLE; s++)
        sample[s] = c->points + entries[s * count / SAMPLE].point * c->dims;
    int64_t widest = 0;
    double most = -1;
    for (int64_t d = 0; d < c->dims; d++) {
        double spread = 0;
        for (int s = 1; s < SAMPLE; s++) {
            double step = sample[s][d] - sample[s - 1][d];
            spread += step * step;
        }
        if (spread > most) most = spread, widest = d;
    }
    return widest;
}

/* Moves the keys under `pivot` to the front, without branching on them, and counts them. */
static int64_t partition(entry *entries, int64_t count, double pivot) {
    int64_t below = 0;
    for (int64_t i = 0; i < count; i++) {
        entry moved = entries[i];
        entries[i] = entries[below];
        entries[below] = moved;
        below += moved.key < pivot;
    }
    return below;
}

/* Moves the `wanted` smallest keys to the front, or nearly: the order affects only speed. */
static void select_smallest(entry *entries, int64_t count, int64_t wanted) {
    for (int round = 0; round < 24 && 0 < wanted && wanted < count; round++) {
        double pivot = (entries[round % count].key + entries[count / 2].key) / 2;
        int64_t below = partition(entries, count, pivot);
        if (wanted < below) count = below;
        else entries += below, count -= below, wanted -= below;
    }
}

/* A cut at the mean tends to fall between clusters. It moves to a panel's edge, and far enough
 * from both ends to keep the recursion logarithmic. */
static void cut(const cloud *c, entry *entries, int64_t count) {
    if (count <= PANEL) return;
    const double *coordinate = c->points + widest_dimension(c, entries, count);
    double total = 0;
    for (int64_t i = 0; i < count; i++)
        total += entries[i].key = coordinate[entries[i].point * c->dims];
    int64_t below = partition(entries, count, total / (double)count);

    int64_t n_panels = whole_panels(count) / PANEL, least = 1 + n_panels / 16;
    int64_t left = (below + PANEL / 2) / PANEL;
    left = PANEL * (left < least ? least : left > n_panels - least ? n_panels - least : left);
    if (left < below) select_smallest(entries, below, left);
    else select_smallest(entries + below, count - below, left - below);
    cut(c, entries, left);
    cut(c, entries + left, count - left);
}

int ktesn_order_points(const double *points, int64_t dims, int32_t *order, int64_t count) {
    entry *entries = malloc((size_t)(count + 1) * sizeof(entry));
    if (!entries) return -1;
    for (int64_t i = 0; i < count; i++) entries[i].point = order[i];
    cut(&(cloud){points, dims}, entries, count);
    for (int64_t i = 0; i < count; i++) order[i] = entries[i].point;
    free(entries);
    return 0;
}
