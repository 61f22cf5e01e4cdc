/* The code filter: one body, compiled once for each sift_*.c. Those define SIFT, the name to give
 * it, and the operations that sift_portable.c describes. codes.h says why the test is safe. */
#include "block.h"
#include "loops.h"

/* The lanes of a column panel that may be near some point of a row panel; a bit each. */
TARGET static inline unsigned near_lanes(const codes *rows, int64_t row_panel, const codes *columns,
                                         int64_t column_panel, int32_t limit) {
    const int64_t length = rows->n_words * PANEL;
    const uint32_t *row_words = rows->words + row_panel * length;
    const uint32_t *column_words = columns->words + column_panel * length;
    const int32_t *row_halves = rows->halves + row_panel * PANEL;
    const int32_t *column_halves = columns->halves + column_panel * PANEL;

    unsigned near = 0;
    for (int lane = 0; lane < PANEL; lane += COLUMNS * WIDTH) {
        sum_lanes best[COLUMNS]; /* the largest a.b - h(a) */
        EACH(v, COLUMNS) best[v] = sums_splat(INT32_MIN);
        for (int row = 0; row < PANEL; row += ROWS) {
            sum_lanes dots[ROWS][COLUMNS];
            EACH(r, ROWS)
                EACH(v, COLUMNS) dots[r][v] = sums_splat(0);
            for (int64_t at = 0; at < length; at += PANEL) {
                word_lanes b[COLUMNS];
                EACH(v, COLUMNS) b[v] = words_load(column_words + at + lane + v * WIDTH);
                EACH(r, ROWS) {
                    const word_lanes a = words_splat(row_words + at + row + r);
                    EACH(v, COLUMNS) dots[r][v] = dot_add(dots[r][v], b[v], a);
                }
            }
            EACH(r, ROWS) {
                const sum_lanes half = sums_splat(row_halves[row + r]);
                EACH(v, COLUMNS) best[v] = sums_larger(best[v], sums_sub(dots[r][v], half));
            }
        }
        EACH(v, COLUMNS) {
            const sum_lanes halves = sums_load(column_halves + lane + v * WIDTH);
            near |= sums_less(sums_sub(halves, sums_splat(limit)), best[v]) << (lane + v * WIDTH);
        }
    }
    return near;
}

TARGET int64_t SIFT(const codes *rows, int64_t panel, const codes *columns, int32_t limit,
                    candidate *candidates, int64_t count) {
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++) {
        candidate next = candidates[i];
        next.lanes &= near_lanes(rows, panel, columns, next.panel, limit);
        candidates[kept] = next;
        kept += next.lanes != 0;
    }
    return kept;
}
