#include <stdlib.h>

#include "matrix.h"
#include "simd/loops.h"

#if defined(__SSE2__) || defined(_M_X64)
#include <emmintrin.h>
#define STREAMS 1
#endif

#define LINE 8             /* doubles in a cache line */
#define AHEAD 16           /* lines; the CPU does not foresee so long a stride */
#define WORTH_STREAMING 64 /* shorter rows are mostly partial lines */

/* to[i] = from[sources[i]]. A streaming store does not first read the line that it replaces. */
static void write_row(double *to, const double *from, const int32_t *sources, int64_t count) {
    int64_t i = 0;
#ifdef STREAMS
    if (count >= WORTH_STREAMING) {
        for (; (uintptr_t)(to + i) % (LINE * sizeof(double)); i++) to[i] = from[sources[i]];
        for (const int64_t end = count - (count - i) % LINE; i < end; i += 2)
            _mm_stream_pd(to + i, _mm_set_pd(from[sources[i + 1]], from[sources[i]]));
    }
#endif
    for (; i < count; i++) to[i] = from[sources[i]];
}

int ktesn_place(double *out, int64_t out_stride, const ktesn_view *tile, const int64_t *rows,
                const int64_t *columns) {
    const int64_t n = tile->n_columns, width = columns[n - 1] - columns[0] + 1;
    const int transposed = tile->column_step != 1;
    int32_t *sources = calloc((size_t)width, sizeof(int32_t));
    double *lines = malloc(transposed ? (size_t)(LINE * n) * sizeof(double) : 1);
    if (!sources || !lines) {
        free(sources);
        free(lines);
        return -1;
    }
    for (int32_t j = 0; j < n; j++) sources[columns[j] - columns[0]] = j;

    for (int64_t first = 0; first < tile->n_rows; first += LINE) {
        const int64_t count = tile->n_rows - first < LINE ? tile->n_rows - first : LINE;
        const double *from = tile->values + first * tile->row_step;
        /* Turn a cache line's worth of rows at once, so that each line of the tile is read once. */
        for (int64_t j = 0; transposed && j < n; j++) {
            if (j + AHEAD < n) PREFETCH(from + (j + AHEAD) * tile->column_step);
            for (int64_t i = 0; i < count; i++)
                lines[i * n + j] = from[i * tile->row_step + j * tile->column_step];
        }
        for (int64_t i = 0; i < count; i++)
            write_row(out + rows[first + i] * out_stride + columns[0],
                      transposed ? lines + i * n : from + i * tile->row_step, sources, width);
    }
#ifdef STREAMS
    _mm_sfence();
#endif
    free(sources);
    free(lines);
    return 0;
}
