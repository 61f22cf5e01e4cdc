/* Grouping near points into panels, by cutting the cloud in two again and again. For small boxes
 * a cut crosses one dimension, as in a k-d tree. For small balls it runs between two clusters. */
#include <string.h>

#include "block.h"
#include "simd/loops.h"

#define SAMPLE 8
#define CLUSTER_SAMPLE 32
#define CLUSTER_ROUNDS 3

typedef struct {
    double key;
    int32_t point;
} entry;

typedef struct {
    const double *points;
    int64_t dims;
    double *direction; /* room for a point; NULL to cut across dimensions */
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

/* The two functions below give each entry a key, and return the key at which to cut. */

/* A cut at the mean tends to fall between clusters. */
static double key_by_dimension(const cloud *c, entry *entries, int64_t count) {
    const double *coordinate = c->points + widest_dimension(c, entries, count);
    double total = 0;
    for (int64_t i = 0; i < count; i++)
        total += entries[i].key = coordinate[entries[i].point * c->dims];
    return total / (double)count;
}

/* In several chains, which the compiler may put in vectors without changing a bit. */
static inline double dot(const double *a, const double *b, int64_t dims) {
    double sums[8] = {0}, total = 0;
    int64_t d = 0;
    for (; d + 8 <= dims; d += 8)
        for (int i = 0; i < 8; i++) sums[i] += a[d + i] * b[d + i];
    for (; d < dims; d++) total += a[d] * b[d];
    for (int i = 0; i < 8; i++) total += sums[i];
    return total;
}

/* A few rounds of 2-means on a sample, starting from a cut across its widest dimension. */
CLONED static double key_by_clusters(const cloud *c, entry *entries, int64_t count) {
    const int64_t dims = c->dims, n = count < CLUSTER_SAMPLE ? count : CLUSTER_SAMPLE;
    entry sample[CLUSTER_SAMPLE];
    for (int64_t s = 0; s < n; s++) sample[s] = entries[s * count / n];
    double middle = key_by_dimension(c, sample, n);

    double *restrict direction = c->direction;
    for (int round = 0; round < CLUSTER_ROUNDS; round++) {
        int64_t below = 0;
        for (int64_t s = 0; s < n; s++) below += sample[s].key < middle;
        if (below == 0 || below == n) return key_by_dimension(c, entries, count);
        memset(direction, 0, (size_t)dims * sizeof(double));
        for (int64_t s = 0; s < n; s++) {
            const double *point = c->points + sample[s].point * dims;
            const double share = 1.0 / (double)(sample[s].key < middle ? -below : n - below);
            for (int64_t d = 0; d < dims; d++) direction[d] += share * point[d];
        }
        double next = 0;
        for (int64_t s = 0; s < n; s++) {
            const double size = (double)(sample[s].key < middle ? below : n - below);
            sample[s].key = dot(c->points + sample[s].point * dims, direction, dims);
            next += sample[s].key / (2 * size);
        }
        middle = next;
    }
    for (int64_t i = 0; i < count; i++)
        entries[i].key = dot(c->points + entries[i].point * dims, direction, dims);
    return middle;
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

/* A cut moves to a panel's edge, and far enough from both ends to keep the recursion logarithmic.
 */
static void cut(const cloud *c, entry *entries, int64_t count) {
    if (count <= PANEL) return;
    const double middle =
        c->direction ? key_by_clusters(c, entries, count) : key_by_dimension(c, entries, count);
    int64_t below = partition(entries, count, middle);

    int64_t n_panels = whole_panels(count) / PANEL, least = 1 + n_panels / 16;
    int64_t left = (below + PANEL / 2) / PANEL;
    left = PANEL * (left < least ? least : left > n_panels - least ? n_panels - least : left);
    if (left < below) select_smallest(entries, below, left);
    else select_smallest(entries + below, count - below, left - below);
    cut(c, entries, left);
    cut(c, entries + left, count - left);
}

int ktesn_order_points(const double *points, int64_t dims, int32_t *order, int64_t count,
                       int boxed) {
    entry *entries = malloc((size_t)count * sizeof(entry) + (size_t)dims * sizeof(double));
    if (!entries) return -1;
    for (int64_t i = 0; i < count; i++) entries[i].point = order[i];
    cut(&(cloud){points, dims, boxed ? NULL : (double *)(entries + count)}, entries, count);
    for (int64_t i = 0; i < count; i++) order[i] = entries[i].point;
    free(entries);
    return 0;
}
