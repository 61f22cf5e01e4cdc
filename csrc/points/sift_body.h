/* The code filter: one body, compiled for each variants/sift_*.c. Those define SIFT, its name,
 * and the operations that sift_portable.c describes. codes.h says why its test is safe.
 *
 * The first pass meets every column, so it reads the short sketches and asks only whether some row
 * is near. The second reads the full codes of the columns that are left, and asks which rows. */
#include "block.h"
#include "lists.h"

#define VECTORS (PANEL / WIDTH)

/* Adds the products of two words. A variant may round the sum up, which keeps more pairs. */
#ifndef dots_add
#define dots_add(sums, a, b, c, d) dot_add(dot_add(sums, a, b), c, d)
#endif

/* The products of the codes of a panel with those of BATCH single points. */
TARGET static inline void multiply(const uint32_t *panel, const uint32_t *const points[BATCH],
                                   int64_t n_words, sum_lanes dots[BATCH][VECTORS]) {
    EACH(b, BATCH)
        EACH(v, VECTORS) dots[b][v] = sums_splat(0);
    for (int64_t at = 0; at < n_words * PANEL; at += 2 * PANEL) {
        EACH(b, BATCH) {
            const word_lanes first = words_splat(points[b] + at);
            const word_lanes second = words_splat(points[b] + at + PANEL);
            EACH(v, VECTORS) {
                const uint32_t *words = panel + at + v * WIDTH;
                dots[b][v] = dots_add(dots[b][v], words_load(words), first,
                                      words_load(words + PANEL), second);
            }
        }
    }
}

/* The lanes whose a.b - h(a) exceeds their own h(b) - limit; a bit each. */
TARGET static inline unsigned passing(const sum_lanes scores[VECTORS], const int32_t *halves,
                                      int32_t limit) {
    unsigned near = 0;
    EACH(v, VECTORS) {
        const sum_lanes bar = sums_sub(sums_load(halves + v * WIDTH), sums_splat(limit));
        near |= sums_less(bar, scores[v]) << v * WIDTH;
    }
    return near;
}

TARGET static int64_t list_columns(const sifting *job, const codes *rows, const codes *columns) {
    const int64_t n_words = rows->n_words, first_row = job->panel * PANEL;
    const int32_t limit = code_limit(rows, columns, job->epsilon);
    int64_t count = 0;
    for (int64_t column = job->first; column < job->end; column += PANEL) {
        sum_lanes best[VECTORS];
        EACH(v, VECTORS) best[v] = sums_splat(INT32_MIN);
        for (int row = 0; row < PANEL; row += BATCH) {
            const uint32_t *points[BATCH];
            sum_lanes dots[BATCH][VECTORS];
            EACH(b, BATCH) points[b] = rows->words + first_row * n_words + row + b;
            multiply(columns->words + column * n_words, points, n_words, dots);
            EACH(b, BATCH) {
                const sum_lanes half = sums_splat(rows->halves[first_row + row + b]);
                EACH(v, VECTORS) best[v] = sums_larger(best[v], sums_sub(dots[b][v], half));
            }
        }
        const unsigned near = passing(best, columns->halves + column, limit);
        if (near) count = append_bits(job->listed, count, column, near);
    }
    return count_below(job->listed, count, job->end);
}

TARGET static int64_t mark_rows(const sifting *job, const codes *rows, const codes *columns,
                                int64_t count) {
    const int64_t n_words = rows->n_words, first_row = job->panel * PANEL;
    const int32_t limit = code_limit(rows, columns, job->epsilon);
    int32_t *listed = job->listed;
    int64_t kept = 0;
    EACH(b, BATCH) listed[count + b] = 0;
    for (int64_t first = 0; first < count; first += BATCH) {
        const uint32_t *points[BATCH];
        sum_lanes dots[BATCH][VECTORS];
        EACH(b, BATCH) points[b] = columns->words + in_panels(listed[first + b], n_words);
        multiply(rows->words + first_row * n_words, points, n_words, dots);
        EACH(b, BATCH) {
            const int32_t column = listed[first + b];
            const sum_lanes half = sums_splat(columns->halves[column]);
            EACH(v, VECTORS) dots[b][v] = sums_sub(dots[b][v], half);
            const unsigned near = passing(dots[b], rows->halves + first_row, limit);
            listed[kept] = column, job->near_rows[kept] = near;
            kept += (near != 0) & (first + b < count);
        }
    }
    return kept;
}

TARGET int64_t SIFT(const sifting *job) {
    const coded_points *rows = job->rows, *columns = job->columns;
    const int64_t count = rows->sketch.n_words ? list_columns(job, &rows->sketch, &columns->sketch)
                                               : list_columns(job, &rows->full, &columns->full);
    return mark_rows(job, &rows->full, &columns->full, count);
}
