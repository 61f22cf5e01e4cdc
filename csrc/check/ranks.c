/* Distances between rows of bytes, with counts that leave a rest. */
#include "ranks/ranks.h"

#include <stdlib.h>

#include "check.h"

enum { ROWS = 5, COLUMNS = 7, BYTES = 9 * KTESN_RANK_STEP };

static int is_right(const char *instruction_set) {
    static uint8_t bytes[ROWS + COLUMNS][BYTES];
    for (int i = 0; i < ROWS + COLUMNS; i++)
        for (int k = 0; k < BYTES; k++)
            bytes[i][k] = i == 0 ? 255 : i == ROWS ? 0 : (uint8_t)(256 * uniform());
    int32_t found[ROWS * COLUMNS], stop = 0;
    const ktesn_rank_tile tile = {bytes[0], bytes[ROWS], ROWS, COLUMNS, BYTES, found, &stop};
    ktesn_distances_for(instruction_set)(&tile);
    for (int pair = 0; pair < ROWS * COLUMNS; pair++) {
        for (int k = 0; k < BYTES; k++)
            found[pair] -= abs(bytes[pair / COLUMNS][k] - bytes[ROWS + pair % COLUMNS][k]);
        if (found[pair]) return 0;
    }
    return 1;
}
