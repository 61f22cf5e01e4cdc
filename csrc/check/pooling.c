/* The pools must have the same bits on every machine. The Python tests compare the formula. */
#include "pooling/pooling.h"

#include "check.h"

enum { NODES = 2501, ROUNDS = 3 }; /* a comb: each even node but the last has two children */

static int is_right(const char *instruction_set) {
    static int32_t depths[NODES], degrees[NODES], sizes[NODES], zeros[NODES], stop;
    static int64_t starts[NODES + 1];
    static double ranks[NODES], centre = 0.5;
    static ktesn_state weights[20], room[3][NODES];
    for (int v = 0; v < NODES; v++) {
        depths[v] = (v + 1) / 2, degrees[v] = v % 2 || v == NODES - 1 ? 0 : 2;
        sizes[v] = v % 2 ? 1 : NODES - v, starts[v + 1] = v + 1, ranks[v] = v * 37 % 101 / 101.0;
    }
    for (int row = 0; row < 20; row++)
        for (int u = 0; u < KTESN_UNITS; u++)
            weights[row][u] = (float)((row + 3) * (u + 5) * 29 % 67 - 33) / 64;
    ktesn_pool pools[2 * ROUNDS];
    const ktesn_state *w = (const ktesn_state *)weights;
    ktesn_pooling pooling = {.n_nodes = NODES, .n_rounds = ROUNDS, .pools = pools, .stop = &stop};
    pooling.depths = depths, pooling.degrees = degrees, pooling.sizes = sizes;
    pooling.labels = pooling.channels = zeros, pooling.starts = starts;
    pooling.ranks = ranks, pooling.centres = &centre;
    pooling.of_labels = w, pooling.of_channels = w + 1;
    pooling.from_children = (const ktesn_row *)(w + 4);
    pooling.from_parent = (const ktesn_row *)(w + 12);
    pooling.inputs = room[0], pooling.states = room[1], pooling.messages = room[2];
    ktesn_pool_states_for(instruction_set)(&pooling);
    uint64_t digest = 0, bits[sizeof pools / 8];
    memcpy(bits, pools, sizeof pools);
    for (size_t i = 0; i < sizeof pools / 8; i++) digest = digest * 31 + bits[i];
    return digest == 0x8b596a229bba0c6eu;
}
