/* Placing and mirroring transpose in vectors, and must move each element to its place. */
#include "matrix/matrix.h"
#include "check.h"

enum { SIDE = 83, WIDE = 2 * SIDE };

static double doubles[2][WIDE * WIDE];
static float floats[2][WIDE * WIDE];

static double entry(int single, int which, int64_t at) {
    return single ? floats[which][at] : doubles[which][at];
}

static int is_right_in(int single, const char *simd) {
    for (int at = 0; at < SIDE * SIDE; at++) doubles[0][at] = floats[0][at] = (float)at;
    void *from = single ? (void *)floats[0] : doubles[0];
    void *to = single ? (void *)floats[1] : doubles[1];
    const ktesn_view tile = {from, SIDE, SIDE, SIDE, 1}, turned = {from, SIDE, SIDE, 1, SIDE};
    int64_t places[SIDE];
    int right = 1;
    for (int run = 1; run <= 100; run *= 10) {
        for (int i = 0; i < SIDE; i++) places[i] = i + i / (run * 3);
        if (ktesn_place_in(simd, single)((ktesn_view){to, WIDE, WIDE, WIDE, 1}, turned, places,
                                         places))
            return 0;
        for (int i = 0; i < SIDE; i++)
            for (int j = 0; j < SIDE; j++)
                right &= entry(single, 1, places[i] * WIDE + places[j]) == j * SIDE + i;
    }
    ktesn_mirror_in(simd, single)(tile, 1);
    for (int at = 0; at < SIDE * SIDE; at++)
        right &= entry(single, 0, at) == (at / SIDE + at % SIDE) * (SIDE + 1);
    return right;
}

static int is_right(const char *simd) { return is_right_in(0, simd) && is_right_in(1, simd); }
