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

/* Turns the weights of exponent 1 into those of the tile's exponent. */
TARGET static inline lanes raise_weights(lanes weights, double epsilon, double exponent) {
    lanes base = mul(weights, splat(1 / epsilon));
    if (exponent != (double)(int64_t)exponent) {
        double values[WIDTH];
        store(values, base);
        for (int i = 0; i < WIDTH; i++) values[i] = epsilon * pow(values[i], exponent);
        return load(values);
    }
    for (int64_t left = (int64_t)exponent - 1; left; left /= 2, base = mul(base, base))
        if (left & 1) weights = mul(weights, base);
    return weights;
}

/* Copies of what the inner loops read. Every store of a vector would have the originals reread. */
typedef struct {
    const int32_t *starts, *owners;
    const double *counts;
    double *buffer;
    uint8_t *touched;
    double share;
} ledger;

static inline ledger open_ledger(const workspace *w, double share) {
    const ktesn_block *columns = w->tile->columns;
    return (ledger){columns->starts, columns->owners, columns->weights,
                    w->buffer,       w->touched,      share};
}

/* Adds a column point's weights with the panel to each set that holds the point. */
TARGET static inline void add_to_owners(ledger to, int32_t point, const lanes weights[VECTORS]) {
    const int32_t end = to.starts[point + 1];
    int32_t i = to.starts[point];
    do {
        const lanes times = splat(to.share * to.counts[i]);
        const uint32_t owner = (uint32_t)to.owners[i];
        double *sums = to.buffer + (int64_t)owner * PANEL;
        EACH(v, VECTORS)
            store(sums + v * WIDTH, mul_add(weights[v], times, load(sums + v * WIDTH)));
        to.touched[owner / WIDTH] = 1;
    } while (++i < end);
}

/* Adds dimensions `from` to `to` of the squared distances between a panel and a batch of points. */
TARGET static inline void add_squares(const double *panel, const double *const points[BATCH],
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
                                double share) {
    if (!count) return;
    const ktesn_block *columns = w->tile->columns;
    const int64_t dims = columns->dims;
    const double epsilon = columns->epsilon, exponent = w->tile->exponent;
    const int linear = exponent == 1;
    const double *panel = w->tile->rows->points + row_panel * PANEL * dims, *points[BATCH];
    const ledger to = open_ledger(w, share);
    int32_t *restrict listed = w->listed;

    lanes squares[BATCH][VECTORS], distances[BATCH][VECTORS];
    EACH(b, 2 * BATCH) listed[count + b] = 0;
    EACH(b, BATCH) points[b] = columns->points + in_panels(listed[b], dims);
    EACH(b, BATCH)
        EACH(v, VECTORS) squares[b][v] = splat(0.0);
    add_squares(panel, points, 0, dims, squares);

    for (int64_t first = 0; first < count; first += BATCH) {
        /* Roots are slow but have a unit of their own. Spread among the dimensions of the next
         * batch, they cost almost nothing; in one burst they would stall it. */
        const int64_t next_dims = first + BATCH < count ? dims : 0;
        EACH(b, BATCH) {
            points[b] = columns->points + in_panels(listed[first + BATCH + b], dims);
            EACH(v, VECTORS) distances[b][v] = squares[b][v], squares[b][v] = splat(0.0);
        }
        EACH(b, BATCH) {
            EACH(v, VECTORS) distances[b][v] = root(distances[b][v]);
            add_squares(panel, points, next_dims * b / BATCH, next_dims * (b + 1) / BATCH, squares);
        }

        EACH(b, BATCH) {
            unsigned near = 0;
            EACH(v, VECTORS) near |= less(distances[b][v], splat(epsilon));
            if (!near || first + b >= count) continue;

            lanes weights[VECTORS];
            EACH(v, VECTORS) weights[v] = larger(sub(splat(epsilon), distances[b][v]), splat(0.0));
            if (!linear) {
                EACH(v, VECTORS) weights[v] = raise_weights(weights[v], epsilon, exponent);
            }
            add_to_owners(to, listed[first + b], weights);
        }
    }
}

/* In many dimensions a column point is near few points of a panel, and the code filter says which.
 * So the rest of this file weighs single pairs, with a dimension in each lane. A pair is numbered
 * as its column's place in a chunk of the list, times PANEL, plus its row's lane. */
enum { CHUNK = 32, CHAINS = 4, GROUP = 8 };

/* The weights of GROUP pairs. */
TARGET static inline void weigh_group(const workspace *w, const double *panel,
                                      const int32_t *listed, const uint32_t *pairs,
                                      double weights[GROUP]) {
    const int64_t pitch = row_pitch(w->tile->rows->dims);
    const double epsilon = w->tile->rows->epsilon, exponent = w->tile->exponent;
    lanes squares[GROUP];
    EACH(run, GROUP / CHAINS) {
        const double *x[CHAINS], *y[CHAINS];
        lanes *sums = squares + run * CHAINS;
        EACH(c, CHAINS) {
            const uint32_t pair = pairs[run * CHAINS + c];
            x[c] = panel + pair % PANEL * pitch;
            y[c] = w->column_codes->points + listed[pair / PANEL] * pitch;
            sums[c] = splat(0.0);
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
        const lanes linear = larger(sub(splat(epsilon), root(square[0])), splat(0.0));
        store(weights + v * WIDTH,
              exponent == 1 ? linear : raise_weights(linear, epsilon, exponent));
    }
}

/* Weighs each listed point against the rows that w->near_rows marks. */
TARGET static void weigh_marked(const workspace *w, int64_t row_panel, int64_t count,
                                double share) {
    const double *panel = w->row_codes->points + row_panel * PANEL * row_pitch(w->tile->rows->dims);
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

        double found[CHUNK * PANEL], by_lane[CHUNK * PANEL] = {0};
        for (int i = 0; i < n_pairs; i += GROUP)
            weigh_group(w, panel, listed, pairs + i, found + i);
        for (int i = 0; i < n_pairs; i++) by_lane[pairs[i]] = found[i];

        for (int c = 0; c < n_columns; c++) {
            lanes weights[VECTORS];
            unsigned near = 0;
            EACH(v, VECTORS) {
                weights[v] = load(by_lane + c * PANEL + v * WIDTH);
                near |= less(splat(0.0), weights[v]);
            }
            if (near) add_to_owners(to, listed[c], weights);
        }
    }
}
