/* Adding a panel's buffer to the tile: each lane goes to the rows of the sets that hold its point.
 * Include a lanes header first. */
#include <string.h>

#include "simd/rows.h"
#include "workspace.h"

#define SHARED 8 /* a point that so many sets hold is worth a row of the stash */

static inline int64_t list_touched_runs(const workspace *w, int64_t first, int64_t end) {
    int32_t *restrict runs = w->runs;
    uint8_t *restrict touched = w->touched;
    int64_t count = 0;
    for (int64_t run = first / WIDTH; run * WIDTH < end; run++) {
        runs[count] = (int32_t)run * WIDTH;
        count += touched[run];
        touched[run] = 0;
    }
    return count;
}

/* Moves the sums of the column sets' spare slots to the sets' own. */
TARGET static void gather_spare_columns(const workspace *w) {
    const ktesn_block *columns = w->tile->columns;
    const int64_t n_runs = list_touched_runs(w, first_spare(columns), w->n_column_slots);
    for (int64_t i = 0; i < n_runs * WIDTH; i++) {
        const int64_t slot = w->runs[i / WIDTH] + i % WIDTH;
        if (slot >= w->n_column_slots) break;
        const int64_t set = columns->homes[slot - first_spare(columns)];
        real *from = w->buffer + slot * PANEL, *to = w->buffer + set * PANEL;
        EACH(lane, PANEL) to[lane] += from[lane], from[lane] = 0;
        w->touched[set / WIDTH] = 1;
    }
}

/* The same for the rows of the tile, once all panels are summed. */
TARGET static void gather_spare_rows(const workspace *w) {
    const ktesn_block *rows = w->tile->rows;
    const int64_t stride = w->tile->stride;
    for (int64_t slot = first_spare(rows); slot < w->n_row_slots; slot++) {
        real *to = w->sums + rows->homes[slot - first_spare(rows)] * stride;
        for (int64_t j = 0; j < stride; j++) to[j] += w->sums[slot * stride + j];
    }
}

static inline real *new_stash_row(workspace *w, int64_t point) {
    const int64_t stride = w->tile->stride;
    w->stash.points[w->stash.count] = point;
    return memset(w->stash.rows + w->stash.count++ * stride, 0, (size_t)stride * sizeof(real));
}

/* Adds the stashed rows to the tile, and empties the stash. */
TARGET static void empty_stash(workspace *w) {
    const int32_t *starts = w->tile->rows->starts, *slots = w->row_slots;
    const int64_t stride = w->tile->stride, n_slots = w->n_row_slots;
    stash *s = &w->stash;
    if (!s->count) return;
    int64_t *ends = memset(s->ends, 0, (size_t)(n_slots + 2) * sizeof(int64_t));
    for (int64_t k = 0; k < s->count; k++)
        for (int32_t i = starts[s->points[k]]; i < starts[s->points[k] + 1]; i++)
            ends[slots[i] + 2]++;
    for (int64_t slot = 0; slot < n_slots; slot++) ends[slot + 2] += ends[slot + 1];
    for (int64_t k = 0; k < s->count; k++) {
        for (int32_t i = starts[s->points[k]]; i < starts[s->points[k] + 1]; i++) {
            const int64_t at = ends[slots[i] + 1]++;
            s->places[at] = k * stride, s->factors[at] = row_weight(w, i);
        }
    }

    for (int64_t column = 0; column < w->tile->columns->n_sets; column += STRETCH) {
        for (int64_t slot = 0; slot < n_slots; slot++) {
            real *sums = w->sums + slot * stride + column;
            if (slot + 4 < n_slots) {
                EACH(line, STRETCH / LINE) PREFETCH(sums + 4 * stride + line * LINE);
            }
            if (ends[slot] < ends[slot + 1])
                sum_rows(sums, 1, s->rows + column, s->places + ends[slot], s->factors + ends[slot],
                         ends[slot + 1] - ends[slot]);
        }
    }
    s->count = 0;
}

/* Moves some runs out of the buffer. Returns the lanes that hold anything, a bit each. */
TARGET static inline unsigned transpose_runs(const workspace *w, const int32_t *runs, int n_runs) {
    real *buffer = w->buffer, (*transposed)[RUN_PITCH] = w->transposed;
    lanes largest[VECTORS];
    EACH(v, VECTORS) largest[v] = splat(0);
    for (int r = 0; r < n_runs; r++) {
        real *sums = buffer + (int64_t)runs[r] * PANEL;
        EACH(v, VECTORS) {
            lanes square[WIDTH];
            EACH(i, WIDTH) {
                square[i] = load(sums + i * PANEL + v * WIDTH);
                store(sums + i * PANEL + v * WIDTH, splat(0));
                largest[v] = larger(largest[v], square[i]);
            }
            transpose(square);
            EACH(i, WIDTH) store(transposed[v * WIDTH + i] + r * WIDTH, square[i]);
        }
    }
    unsigned filled = 0;
    EACH(v, VECTORS) filled |= less(splat(0), largest[v]) << v * WIDTH;
    return filled;
}

TARGET static inline void add_to(real *sums, lanes values, lanes times) {
    store(sums, mul_add(values, times, load(sums)));
}

/* Adds one point's part of those runs to the rows of its sets. */
TARGET static inline void add_runs(const workspace *w, int64_t point, const real *from,
                                   const int32_t *runs, int n_runs) {
    const int32_t *starts = w->tile->rows->starts;
    for (int32_t i = starts[point], end = starts[point + 1]; i < end; i++) {
        const lanes times = splat(row_weight(w, i));
        real *row = w->sums + w->row_slots[i] * w->tile->stride;
        if (runs[n_runs - 1] - runs[0] == (n_runs - 1) * WIDTH) {
            row += runs[0];
            ACROSS(r, n_runs) add_to(row + r * WIDTH, load(from + r * WIDTH), times);
        } else {
            for (int r = 0; r < n_runs; r++) add_to(row + runs[r], load(from + r * WIDTH), times);
        }
    }
}

/* Flushes the column sets from `first` up to `end`, which are at most RUNS_AT_ONCE runs. */
TARGET static inline void flush_runs(workspace *w, int64_t panel, int64_t first, int64_t end,
                                     real *stashed[PANEL]) {
    const int32_t *starts = w->tile->rows->starts + panel * PANEL;
    const int n_all = (int)((end - first + WIDTH - 1) / WIDTH);
    int32_t *runs = w->runs;
    int count = (int)list_touched_runs(w, first, end);
    if (!count) return;
    const int worth_stashing = w->stash.rows && 4 * count > n_all;
    if (3 * count > 2 * n_all) /* gaps would cost more than they save */
        for (count = 0; count < n_all; count++) runs[count] = (int32_t)first + count * WIDTH;

    for (unsigned filled = transpose_runs(w, runs, count); filled; filled &= filled - 1) {
        const int lane = lowest_bit(filled);
        const real *from = w->transposed[lane];
        if (!stashed[lane] && worth_stashing && starts[lane + 1] - starts[lane] >= SHARED)
            stashed[lane] = new_stash_row(w, panel * PANEL + lane);
        if (!stashed[lane]) add_runs(w, panel * PANEL + lane, from, runs, count);
        else
            for (int r = 0; r < count; r++) store(stashed[lane] + runs[r], load(from + r * WIDTH));
    }
}

/* One column set, such as a query, needs no transposing: its sums are the buffer's first row. */
static inline void flush_one_set(const workspace *w, int64_t panel) {
    const int32_t *starts = w->tile->rows->starts + panel * PANEL;
    for (int lane = 0; lane < PANEL; lane++) {
        const real sum = w->buffer[lane];
        if (sum == 0) continue;
        w->buffer[lane] = 0;
        for (int32_t i = starts[lane]; i < starts[lane + 1]; i++)
            w->sums[w->row_slots[i] * w->tile->stride] += sum * row_weight(w, i);
    }
}

TARGET static void flush(workspace *w, int64_t panel) {
    const int64_t n_sets = w->tile->columns->n_sets, step = RUNS_AT_ONCE * WIDTH;
    if (w->n_column_slots > n_sets) gather_spare_columns(w);
    if (w->stash.count + PANEL > STASH_ROWS) empty_stash(w);
    real *stashed[PANEL] = {0};
    if (n_sets == 1) flush_one_set(w, panel);
    else
        for (int64_t first = 0; first < n_sets; first += step)
            flush_runs(w, panel, first, first + step < n_sets ? first + step : n_sets, stashed);
}
