/* Weighing listed column points against a row panel, and adding the weights to the buffer. Include
 * a lanes header first.
 *
 * Distances come from differences, never from |x|^2 + |y|^2 - 2xy, which loses half the digits
 * where points are equal. */
#include <math.h>
#include <string.h>

#include "lists.h"
#include "workspace.h"

/* Column points whose distances fit in half of the registers. */
#define FITTING (REGISTERS / 2 / VECTORS)
#define BATCH (FITTING < 1 ? 1 : FITTING > 4 ? 4 : FITTING)

/* Copies of what the inner loops read. Every store of a vector would have the originals reread. */
typedef struct {
    const int32_t *starts, *slots;
    const real *counts;
    real *buffer;
    uint8_t *touched;
    real share, per_epsilon;
    int64_t power;
    double exponent;
} ledger;

static inline ledger open_ledger(const workspace *w, real share) {
    return (ledger){w->tile->columns->starts, w->column_slots, w->column_weights, w->buffer,
                    w->touched, share, w->per_epsilon, w->power, w->tile->exponent};
}

TARGET static inline lanes nearness(ledger to, lanes distances) {
    return larger(mul_add(distances, splat(-to.per_epsilon), splat(1)), splat(0));
}

/* From 1 - distance / epsilon to the pairs' weights. */
TARGET static inline void raise_weights(ledger to, lanes weights[VECTORS]) {
    if (!to.power) {
        real values[PANEL];
        EACH(v, VECTORS) store(values + v * WIDTH, weights[v]);
        for (int i = 0; i < PANEL; i++)
            if (values[i] > 0) values[i] = (real)pow(values[i], to.exponent);
        EACH(v, VECTORS) weights[v] = load(values + v * WIDTH);
    } else if (to.power > 1) {
        lanes bases[VECTORS];
        EACH(v, VECTORS) bases[v] = weights[v];
        for (int64_t left = to.power - 1;;) {
            if (left & 1) {
                EACH(v, VECTORS) weights[v] = mul(weights[v], bases[v]);
            }
            if (!(left >>= 1)) break;
            EACH(v, VECTORS) bases[v] = mul(bases[v], bases[v]);
        }
    }
    if (to.share != 1) {
        EACH(v, VECTORS) weights[v] = mul(weights[v], splat(to.share));
    }
}

/* Adds a column point's weights with the panel to each set that holds the point. */
TARGET static inline void add_to_owners(ledger to, int32_t point, const lanes weights[VECTORS]) {
    const int32_t end = to.starts[point + 1];
    int32_t i = to.starts[point];
    do {
        const lanes times = splat(to.counts[i]);
        const uint32_t owner = (uint32_t)to.slots[i];
        real *sums = to.buffer + (int64_t)owner * PANEL;
        EACH(v, VECTORS)
            store(sums + v * WIDTH, mul_add(weights[v], times, load(sums + v * WIDTH)));
        to.touched[owner / WIDTH] = 1;
    } while (++i < end);
}

/* Adds dimensions `from` to `to` of the squared distances between a panel and a batch of points. */
TARGET static inline void add_squares(const real *panel, const real *const points[BATCH],
                                      int64_t from, int64_t to, lanes squares[BATCH][VECTORS]) {
    for (int64_t at = from * PANEL; at < to * PANEL; at += PANEL) {
        EACH(b, BATCH) {
            const lanes coordinate = splat(points[b][at]);
            EACH(v, VECTORS) {
                lanes step = sub(load(panel + at + v * WIDTH), coordinate);
                squares[b][v] = mul_add(step, step, squares[b][v]);
            }
        }
    }
}

/* Weighs each listed point against the whole panel, with a row point in each lane. */
TARGET static void weigh_listed(const workspace *w, int64_t row_panel, int64_t count,
                                real share) {
    if (!count) return;
    const int64_t dims = w->tile->rows->dims;
    const real *panel = w->row_points + row_panel * PANEL * dims, *points[BATCH];
    const real *column_points = w->column_points;
    const ledger to = open_ledger(w, share);
    int32_t *restrict listed = w->listed;

    lanes squares[BATCH][VECTORS], distances[BATCH][VECTORS];
    EACH(b, 2 * BATCH) listed[count + b] = 0;
    EACH(b, BATCH) points[b] = column_points + in_panels(listed[b], dims);
    EACH(b, BATCH)
        EACH(v, VECTORS) squares[b][v] = splat(0);
    add_squares(panel, points, 0, dims, squares);

    for (int64_t first = 0; first < count; first += BATCH) {
        /* Roots are slow but have a unit of their own. Spread among the dimensions of the next
         * batch, they cost almost nothing; in one burst they would stall it. */
        const int64_t next_dims = first + BATCH < count ? dims : 0;
        EACH(b, BATCH) {
            points[b] = column_points + in_panels(listed[first + BATCH + b], dims);
            EACH(v, VECTORS) distances[b][v] = squares[b][v], squares[b][v] = splat(0);
        }
        EACH(b, BATCH) {
            EACH(v, VECTORS) distances[b][v] = root(distances[b][v]);
            add_squares(panel, points, next_dims * b / BATCH, next_dims * (b + 1) / BATCH, squares);
        }

        EACH(b, BATCH) {
            lanes weights[VECTORS], most = splat(0);
            EACH(v, VECTORS) most = larger(most, weights[v] = nearness(to, distances[b][v]));
            if (!less(splat(0), most) || first + b >= count) continue;
            raise_weights(to, weights);
            add_to_owners(to, listed[first + b], weights);
        }
    }
}

/* In many dimensions a column point is near few points of a panel, and the code filter says which.
 * So the rest of this file weighs single pairs, with a dimension in each lane. A pair is numbered
 * as its column's place in a chunk of the list, times PANEL, plus its row's lane. */
enum { CHUNK = 32, CHAINS = 4, GROUP = WIDTH > 8 ? WIDTH : 8 };

static inline int64_t real_pitch(int64_t dims) { return (dims + LINE - 1) & -LINE; }

/* 1 - distance / epsilon for GROUP pairs. */
TARGET static inline void weigh_group(const workspace *w, ledger to, const real *panel,
                                      const int32_t *listed, const uint32_t *pairs,
                                      real weights[GROUP]) {
    const int64_t pitch = real_pitch(w->tile->rows->dims);
    lanes squares[GROUP];
    EACH(run, GROUP / CHAINS) {
        const real *x[CHAINS], *y[CHAINS];
        lanes *sums = squares + run * CHAINS;
        EACH(c, CHAINS) {
            const uint32_t pair = pairs[run * CHAINS + c];
            x[c] = panel + pair % PANEL * pitch;
            y[c] = w->column_points + listed[pair / PANEL] * pitch;
            sums[c] = splat(0);
        }
        for (int64_t d = 0; d < pitch; d += WIDTH) {
            EACH(c, CHAINS) {
                const lanes step = sub(load(x[c] + d), load(y[c] + d));
                sums[c] = mul_add(step, step, sums[c]);
            }
        }
    }
    EACH(v, GROUP / WIDTH) {
        lanes *square = squares + v * WIDTH;
        transpose(square);
        EACH(i, WIDTH - 1) square[0] = add(square[0], square[i + 1]);
        store(weights + v * WIDTH, nearness(to, root(square[0])));
    }
}

/* Weighs each listed point against the rows that w->near_rows marks. */
TARGET static void weigh_marked(const workspace *w, int64_t row_panel, int64_t count,
                                real share) {
    const real *panel = w->row_points + row_panel * PANEL * real_pitch(w->tile->rows->dims);
    const ledger to = open_ledger(w, share);
    for (int64_t first = 0; first < count; first += CHUNK) {
        const int32_t *listed = w->listed + first;
        const int n_columns = count - first < CHUNK ? (int)(count - first) : CHUNK;
        uint32_t pairs[CHUNK * PANEL + GROUP];
        int n_pairs = 0;
        for (int c = 0; c < n_columns; c++)
            for (unsigned rows = w->near_rows[first + c]; rows; rows &= rows - 1)
                pairs[n_pairs++] = (uint32_t)(c * PANEL + lowest_bit(rows));
        EACH(i, GROUP) pairs[n_pairs + i] = 0;

        real found[CHUNK * PANEL], by_lane[CHUNK * PANEL] = {0};
        for (int i = 0; i < n_pairs; i += GROUP)
            weigh_group(w, to, panel, listed, pairs + i, found + i);
        for (int i = 0; i < n_pairs; i++) by_lane[pairs[i]] = found[i];

        for (int c = 0; c < n_columns; c++) {
            lanes weights[VECTORS];
            unsigned near = 0;
            EACH(v, VECTORS) {
                weights[v] = load(by_lane + c * PANEL + v * WIDTH);
                near |= less(splat(0), weights[v]);
            }
            if (!near) continue;
            raise_weights(to, weights);
            add_to_owners(to, listed[c], weights);
        }
    }
}
