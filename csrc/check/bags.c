/* The product of bags must be the literal one. Small whole numbers make it exact. */
#include "bags/bags.h"
#include "check.h"

enum { ROWS = 300, COLUMNS = 128, KEYS = 600, SLAB = KEYS * KTESN_PITCH };

static double doubles[4][2 * SLAB];
static float floats[4][2 * SLAB];

static int is_right_in(int single, const char *simd) {
    static int32_t members[ROWS * KEYS], owners[KEYS * COLUMNS], stop;
    static ktesn_holders holders[KEYS];
    int64_t offsets[ROWS + 1] = {0};
    for (int at = 0; at < KEYS * COLUMNS; at++) {
        for (int k = 0; k < 2; k++) doubles[k][at] = floats[k][at] = (float)(int)(uniform() * 9);
        const int key = at / COLUMNS, column = owners[at] = at % COLUMNS;
        const int place = column / KTESN_STRETCH * SLAB + key * KTESN_PITCH + column % KTESN_STRETCH;
        doubles[3][place] = floats[3][place] = floats[1][at];
    }
    for (int key = 0; key < KEYS; key++)
        holders[key] = key % 2 ? (ktesn_holders){key * KTESN_PITCH, -1}
                               : (ktesn_holders){key * COLUMNS, (key + 1) * COLUMNS};
    for (int row = 0; row < ROWS; row++) {
        const int length = row == 1 ? KEYS : row % 20;
        for (int i = 0; i < length; i++) members[offsets[row] + i] = (row + i) % KEYS;
        offsets[row + 1] = offsets[row] + length;
    }
    void *arrays[4];
    for (int k = 0; k < 4; k++) arrays[k] = single ? (void *)floats[k] : doubles[k];
    const ktesn_product product = {ROWS,      offsets,   members,   arrays[0], holders,
                                   owners,    arrays[1], arrays[3], SLAB,      COLUMNS,
                                   arrays[2], COLUMNS,   0,         &stop};
    if (ktesn_multiply_in(simd, single)(&product)) return 0;

    for (int at = 0; at < ROWS * COLUMNS; at++) {
        double sum = 0;
        for (int64_t i = offsets[at / COLUMNS]; i < offsets[at / COLUMNS + 1]; i++)
            sum += doubles[0][i] * doubles[1][members[i] * COLUMNS + at % COLUMNS];
        if (sum != (single ? floats[2][at] : doubles[2][at])) return 0;
    }
    return 1;
}

static int is_right(const char *simd) { return is_right_in(0, simd) && is_right_in(1, simd); }
