/* The routines of matrix.h, in the operations of simd/portable.h. */
#include <stdlib.h>

#include "matrix.h"
#include "simd/loops.h"

#define AHEAD 16           /* lines; the CPU does not foresee so long a stride */
#define WORTH_STREAMING 64 /* shorter rows are mostly partial lines */

static inline real *row_of(ktesn_view view, int64_t i) {
    return (real *)view.values + i * view.row_step;
}

static inline ktesn_view turned(ktesn_view view) {
    return (ktesn_view){view.values, view.n_columns, view.n_rows, view.column_step, view.row_step};
}

TARGET void VARIANT(ktesn_rescale)(ktesn_view tile, const void *row_scales,
                                   const void *column_scales) {
    /* An indefinite kernel can truly pass 1, and keeps its value. */
    const real rounded_one = (real)(sizeof(real) == sizeof(float) ? 1 + 2e-5 : 1 + 1e-9);
    const int turn = tile.column_step > tile.row_step;
    const real *outer = turn ? column_scales : row_scales;
    const real *restrict inner = turn ? row_scales : column_scales;
    if (turn) tile = turned(tile);
    for (int64_t i = 0; i < tile.n_rows; i++) {
        real *restrict row = row_of(tile, i), scale = outer[i];
        for (int64_t j = 0; j < tile.n_columns; j++) {
            const real value = row[j * tile.column_step] * (scale * inner[j]);
            const real below = value < 1 ? value : 1, within = below > -1 ? below : -1;
            const int near = (value < rounded_one) & (value > -rounded_one);
            row[j * tile.column_step] = near ? within : value;
        }
    }
}

TARGET void VARIANT(ktesn_fold)(ktesn_view total, ktesn_view term, double weight, int multiply) {
    if (total.column_step > total.row_step) total = turned(total), term = turned(term);
    for (int64_t i = 0; i < total.n_rows; i++) {
        real *to = row_of(total, i), *from = row_of(term, i);
        for (int64_t j = 0; j < total.n_columns; j++) {
            const real value = (real)weight * from[j * term.column_step];
            const real old = to[j * total.column_step];
            to[j * total.column_step] = multiply ? old * value : old + value;
        }
    }
}

TARGET static inline void load_turned(lanes square[WIDTH], const real *corner, int64_t step) {
    EACH(i, WIDTH) square[i] = load(corner + i * step);
    transpose(square);
}

TARGET void VARIANT(ktesn_mirror)(ktesn_view tile, int adding) {
    const int64_t n = tile.n_rows, step = tile.row_step;
    real *values = tile.values;
    /* A band of LINE columns uses whole cache lines. */
    for (int64_t band = 0; band < n; band += LINE) {
        int64_t j = band + LINE;
        for (; j + WIDTH <= n; j += WIDTH) {
            for (int64_t i = band; i < band + LINE; i += WIDTH) {
                real *upper = values + i * step + j, *lower = values + j * step + i;
                lanes square[WIDTH];
                load_turned(square, upper, step);
                if (adding) {
                    EACH(k, WIDTH) square[k] = add(square[k], load(lower + k * step));
                }
                EACH(k, WIDTH) store(lower + k * step, square[k]);
                if (!adding) continue;
                transpose(square);
                EACH(k, WIDTH) store(upper + k * step, square[k]);
            }
        }
        /* What the squares have left: the band's own corner, and the last columns. */
        for (int64_t i = band; i < n && i < band + LINE; i++) {
            for (int64_t k = i; k < n; k = k + 1 == band + LINE ? j : k + 1) {
                if (adding) values[i * step + k] += values[k * step + i];
                values[k * step + i] = values[i * step + k];
            }
        }
    }
}

/* Copies up to LINE rows of a tile into `lines`, so that each line of a turned one is read once. */
TARGET static void turn_rows(real *lines, ktesn_view tile, int64_t first, int64_t count) {
    const int64_t n = tile.n_columns, step = tile.column_step;
    const real *from = row_of(tile, first);
    int64_t j = 0;
    for (; count == LINE && tile.row_step == 1 && j + WIDTH <= n; j += WIDTH) {
        if (j + AHEAD + WIDTH <= n) {
            EACH(k, WIDTH) PREFETCH(from + (j + AHEAD + k) * step);
        }
        for (int i = 0; i < LINE; i += WIDTH) {
            lanes square[WIDTH];
            load_turned(square, from + j * step + i, step);
            EACH(k, WIDTH) store(lines + (i + k) * n + j, square[k]);
        }
    }
    for (; j < n; j++)
        for (int64_t i = 0; i < count; i++) lines[i * n + j] = from[i * tile.row_step + j * step];
}

/* to[i] = from[sources[i]], where the sources rise by 0 or 1. A streaming store does not first read
 * the line that it replaces. */
TARGET static inline void write_row(real *to, const real *from, const int32_t *sources,
                                    int64_t count) {
    int64_t i = 0;
    if (count >= WORTH_STREAMING) {
        for (; (uintptr_t)(to + i) % (LINE * sizeof(real)); i++) to[i] = from[sources[i]];
        for (; i + LINE <= count; i += LINE) {
            const real *line = from + sources[i];
            real gathered[LINE];
            if (sources[i + LINE - 1] - sources[i] != LINE - 1) {
                EACH(k, LINE) gathered[k] = from[sources[i + k]];
                line = gathered;
            }
            EACH(v, LINE / WIDTH) stream(to + i + v * WIDTH, load(line + v * WIDTH));
        }
    }
    for (; i < count; i++) to[i] = from[sources[i]];
}

TARGET int VARIANT(ktesn_place)(ktesn_view out, ktesn_view tile, const int64_t *rows,
                                const int64_t *columns) {
    const int64_t n = tile.n_columns, width = columns[n - 1] - columns[0] + 1;
    real *lines = malloc((size_t)(LINE * n) * sizeof(real) + (size_t)width * sizeof(int32_t));
    if (!lines) return -1;
    int32_t *sources = (int32_t *)(lines + LINE * n);
    for (int64_t at = 0, j = 0; at < width; at++)
        sources[at] = (int32_t)j, j += columns[j] - columns[0] == at;

    for (int64_t i = 0; i < tile.n_rows; i++) {
        if (tile.column_step != 1 && i % LINE == 0)
            turn_rows(lines, tile, i, tile.n_rows - i < LINE ? tile.n_rows - i : LINE);
        const real *from = tile.column_step != 1 ? lines + i % LINE * n : row_of(tile, i);
        write_row(row_of(out, rows[i]) + columns[0], from, sources, width);
    }
    end_streaming();
    return free(lines), 0;
}

TARGET int VARIANT(ktesn_copy)(ktesn_view out, ktesn_view source, ktesn_moves rows,
                               ktesn_moves columns) {
    const size_t row_bytes = (size_t)source.n_columns * sizeof(real);
    real *kept = malloc(row_bytes + 1);
    if (!kept) return -1;
    for (int64_t i = 0; i < rows.count; i++) {
        real *to = row_of(out, rows.targets ? rows.targets[i] : i);
        const real *from = row_of(source, rows.sources[i]);
        if (!columns.sources) {
            memmove(to, from, row_bytes);
        } else if (columns.targets) {
            for (int64_t j = 0; j < columns.count; j++)
                to[columns.targets[j]] = from[columns.sources[j]];
        } else {
            if (from < to + columns.count && to < from + source.n_columns)
                from = memcpy(kept, from, row_bytes);
            for (int64_t j = 0; j < columns.count; j++) to[j] = from[columns.sources[j]];
        }
    }
    return free(kept), 0;
}
