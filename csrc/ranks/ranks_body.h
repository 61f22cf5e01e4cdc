/* Plain C, in the form that compilers turn into the CPU's sum of absolute differences. */
#include "ranks.h"
#include "simd/loops.h"

enum { HIGH = 2, WIDE = 4 }; /* the rows and columns whose sums stay in registers together */

/* Past the end, the last one is simply done again. */
static inline int64_t within(int64_t index, int64_t count) {
    return index < count ? index : count - 1;
}

TARGET void VARIANT(ktesn_distances)(const ktesn_rank_tile *tile) {
    const ktesn_rank_tile t = *tile;
    const int64_t width = t.width / KTESN_RANK_STEP * KTESN_RANK_STEP; /* so no loop has a rest */
    const int symmetric = t.rows == t.columns && t.n_rows == t.n_columns;
    for (int64_t j = 0; j < t.n_columns && !*t.stop; j += WIDE) {
        const uint8_t *columns[WIDE], *rows[HIGH];
        EACH(c, WIDE) columns[c] = t.columns + within(j + c, t.n_columns) * width;
        for (int64_t i = 0; i < t.n_rows && !(symmetric && i >= j + WIDE); i += HIGH) {
            int32_t sums[HIGH][WIDE] = {{0}};
            EACH(r, HIGH) rows[r] = t.rows + within(i + r, t.n_rows) * width;
            for (int64_t k = 0; k < width; k++)
                EACH(r, HIGH)
                    EACH(c, WIDE) sums[r][c] += abs(rows[r][k] - columns[c][k]);
            EACH(r, HIGH) {
                int32_t *out = t.distances + within(i + r, t.n_rows) * t.n_columns;
                EACH(c, WIDE) out[within(j + c, t.n_columns)] = sums[r][c];
            }
        }
    }
    for (int64_t i = 0; symmetric && i < t.n_rows; i++)
        for (int64_t j = 0; j < i; j++)
            t.distances[i * t.n_rows + j] = t.distances[j * t.n_rows + i];
}
