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
#define CHUNK 32 /* column points whose weights are kept together */

/* Copies of what the inner loops read. Every store of a vector would have the originals reread. */
typedef struct {
    const int32_t *starts, *slots;
    const real *counts;
    real *buffer;
    uint8_t *touched;
    int halved; /* the weights, if a symmetric tile's transpose has the other half */
    real per_epsilon;
    double exponent;
    int32_t power, top_bit; /* the exponent if it is whole, or else 0 */
} ledger;

static inline ledger open_ledger(const workspace *w, int halved) {
    const double exponent = w->tile->exponent;
    const int32_t power = exponent == (int32_t)exponent ? (int32_t)exponent : 0;
    int32_t top_bit = 1;
    while (2 * top_bit <= power) top_bit *= 2;
    return (ledger){w->tile->columns->starts,
                    w->column_slots,
                    w->column_weights,
                    w->buffer,
                    w->touched,
                    halved,
                    w->per_epsilon,
                    exponent,
                    power,
                    top_bit};
}

OUTLINED static void raise_each(real *values, int count, double exponent) {
    for (int i = 0; i < count; i++)
        if (values[i] > 0) values[i] = (real)pow(values[i], exponent);
}

/* Turns some vectors of distances into weights, in place. */
TARGET static inline void weigh(ledger to, lanes *values, int count) {
    lanes nearness[BATCH * VECTORS];
    EACH(v, count) {
        nearness[v] = mul_add(values[v], splat(-to.per_epsilon), splat(1));
        values[v] = nearness[v] = larger(nearness[v], splat(0));
    }
    if (!to.power) {
        real each[BATCH * PANEL];
        EACH(v, count) store(each + v * WIDTH, values[v]);
        raise_each(each, count * WIDTH, to.exponent);
        EACH(v, count) values[v] = load(each + v * WIDTH);
    } else {
        for (int32_t bit = to.top_bit >> 1; bit; bit >>= 1) {
            EACH(v, count) values[v] = mul(values[v], values[v]);
            if (!(to.power & bit)) continue;
            EACH(v, count) values[v] = mul(values[v], nearness[v]);
        }
    }
    if (to.halved) {
        EACH(v, count) values[v] = mul(values[v], splat(0.5));
    }
}

/* Adds a column point's weights with the panel to one of the sets that hold the point. */
TARGET static inline void add_to_owner(ledger to, int32_t member, const lanes weights[VECTORS]) {
    const lanes times = splat(to.counts[member]);
    const uint32_t slot = (uint32_t)to.slots[member];
    real *sums = to.buffer + (int64_t)slot * PANEL;
    EACH(v, VECTORS) store(sums + v * WIDTH, mul_add(weights[v], times, load(sums + v * WIDTH)));
    to.touched[slot / WIDTH] = 1;
}

/* The same for all of those sets, but the first `skipped`. */
TARGET static inline void add_to_owners(ledger to, int32_t point, int skipped, const real *values) {
    lanes weights[VECTORS], most = splat(0);
    EACH(v, VECTORS) most = larger(most, weights[v] = load(values + v * WIDTH));
    if (!less(splat(0), most)) return;
    int32_t member = to.starts[point] + skipped;
    for (const int32_t end = to.starts[point + 1]; member < end; member++)
        add_to_owner(to, member, weights);
}

/* Adds a dimension to the squared distances between a panel and a batch of points. */
TARGET static inline void add_squares(const real *panel, const real *const points[BATCH],
                                      int64_t at, lanes squares[BATCH][VECTORS]) {
    EACH(b, BATCH) {
        const lanes coordinate = splat(points[b][at]);
        EACH(v, VECTORS) {
            const lanes step = sub(coordinate, load(panel + at + v * WIDTH));
            squares[b][v] = mul_add(step, step, squares[b][v]);
        }
    }
}

/* Finds a batch's squared distances, and meanwhile the roots of `last`, those of the batch before.
 * Roots are slow but have a unit of their own, which a burst would stall. So there is one to a
 * dimension, and every second one spares that unit. */
TARGET static inline void measure(const real *panel, const real *const points[BATCH], int64_t dims,
                                  lanes squares[BATCH][VECTORS], lanes last[BATCH * VECTORS]) {
    EACH(b, BATCH)
        EACH(v, VECTORS) squares[b][v] = splat(0);
    int64_t at = 0;
    EACH(v, BATCH * VECTORS) {
        last[v] = v % 2 ? root_by_steps(last[v]) : root(last[v]);
        if (at < dims * PANEL) add_squares(panel, points, at, squares), at += PANEL;
    }
    for (; at < dims * PANEL; at += PANEL) add_squares(panel, points, at, squares);
}

/* Weighs each listed point against the whole panel, with a row point in each lane. Most points are
 * in one set. The further sets of the others wait, lest their loops be mispredicted here. */
TARGET static void weigh_listed(const workspace *w, int64_t row_panel, int64_t count, int halved) {
    if (!count) return;
    const int64_t dims = w->tile->rows->dims;
    const real *panel = w->row_points + row_panel * PANEL * dims, *column_points = w->column_points;
    const ledger to = open_ledger(w, halved);
    int32_t *restrict listed = w->listed, waiting_points[CHUNK + BATCH], n_waiting = 0;
    _Alignas(64) real waiting[CHUNK + BATCH][PANEL];
    lanes squares[BATCH][VECTORS];
    EACH(b, BATCH)
        EACH(v, VECTORS) squares[b][v] = splat(0);
    EACH(b, 2 * BATCH) listed[count + b] = 0;

    for (int64_t first = -BATCH; first < count; first += BATCH) {
        const real *points[BATCH];
        lanes found[BATCH * VECTORS];
        EACH(b, BATCH) {
            points[b] = column_points + in_panels(listed[first + BATCH + b], dims);
            EACH(v, VECTORS) found[b * VECTORS + v] = squares[b][v];
        }
        measure(panel, points, first + BATCH < count ? dims : 0, squares, found);
        if (first < 0) continue;
        weigh(to, found, BATCH * VECTORS);
        EACH(b, BATCH) {
            if (first + b >= count) break;
            const int32_t point = waiting_points[n_waiting] = listed[first + b];
            const int32_t member = to.starts[point], end = to.starts[point + 1];
            EACH(v, VECTORS) store(waiting[n_waiting] + v * WIDTH, found[b * VECTORS + v]);
            add_to_owner(to, member, found + b * VECTORS);
            n_waiting += end - member > 1;
        }
        if (n_waiting < CHUNK && first + BATCH < count) continue;
        for (int i = 0; i < n_waiting; i++) add_to_owners(to, waiting_points[i], 1, waiting[i]);
        n_waiting = 0;
    }
}

/* In many dimensions a column point is near few points of a panel, and the code filter says which.
 * So the rest of this file weighs single pairs, with a dimension in each lane. A pair is numbered
 * as its column's place in a chunk of the list, times PANEL, plus its row's lane. */
enum { CHAINS = 4, GROUP = WIDTH > 8 ? WIDTH : 8 };

static inline int64_t real_pitch(int64_t dims) { return (dims + LINE - 1) & -LINE; }

/* The weights of GROUP pairs. */
TARGET static inline void weigh_group(const workspace *w, ledger to, const real *panel,
                                      const int32_t *listed, const uint32_t *pairs,
                                      real weights[GROUP]) {
    const int64_t pitch = real_pitch(w->tile->rows->dims);
    lanes squares[GROUP], found[GROUP / WIDTH];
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
        found[v] = root(square[0]);
    }
    weigh(to, found, GROUP / WIDTH);
    EACH(v, GROUP / WIDTH) store(weights + v * WIDTH, found[v]);
}

/* Weighs each listed point against the rows that w->near_rows marks. */
TARGET static void weigh_marked(const workspace *w, int64_t row_panel, int64_t count, int halved) {
    const real *panel = w->row_points + row_panel * PANEL * real_pitch(w->tile->rows->dims);
    const ledger to = open_ledger(w, halved);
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

        for (int c = 0; c < n_columns; c++) add_to_owners(to, listed[c], 0, by_lane + c * PANEL);
    }
}
