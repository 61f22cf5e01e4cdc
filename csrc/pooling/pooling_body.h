/* Plain C, whose loops over the units go through the vector lanes. */
#include <math.h>

#include "pooling.h"
#include "simd/loops.h"

#define EVERY_UNIT(u) ACROSS(u, KTESN_UNITS)
#define GRID 0x1p20f /* states are multiples of 1 / GRID, so that their sums are exact */
#define RUN 1024     /* so many states times GRID add up within 32 bits */

TARGET static inline void activate(const float *restrict net, float *restrict state) {
    const float rounder = 0x1.8p23f / GRID;
    EVERY_UNIT(u) state[u] = (net[u] / (1 + fabsf(net[u])) + rounder) - rounder;
}

TARGET static inline void add_number(float *restrict input, const ktesn_state *weights, float rank,
                                     float centre) {
    EVERY_UNIT(u) input[u] += weights[0][u] + rank * weights[1][u] + centre * weights[2][u];
}

/* The state times a matrix, at a quarter of the usual cost. */
TARGET static inline void mix(const float *state, const ktesn_row *rows, float *restrict out) {
    enum { N = KTESN_UNITS / 4 };
    ACROSS(u, N) {
        float y[4];
        EACH(block, 4) {
            y[block] = state[block * N] * rows[block * N][u];
            EACH(i, N - 1) y[block] += state[block * N + i + 1] * rows[block * N + i + 1][u];
        }
        out[u] = (y[0] + y[1]) + (y[2] + y[3]);
        out[u + N] = (y[0] - y[1]) + (y[2] - y[3]);
        out[u + 2 * N] = (y[0] + y[1]) - (y[2] + y[3]);
        out[u + 3 * N] = (y[0] - y[1]) - (y[2] - y[3]);
    }
}

TARGET static inline void first_round(const ktesn_pooling *p) {
    for (int64_t node = 0; node < p->n_nodes && !*p->stop; node++) {
        EVERY_UNIT(u) p->inputs[node][u] = p->of_labels[p->labels[node]][u];
        for (int64_t i = p->starts[node]; i < p->starts[node + 1]; i++)
            add_number(p->inputs[node], p->of_channels + 3 * p->channels[i], (float)p->ranks[i],
                       (float)p->centres[p->channels[i]]);
        activate(p->inputs[node], p->states[node]);
    }
}

/* In preorder a node's children still have their last states, and its parent has left a message. */
TARGET static inline void next_round(const ktesn_pooling *p) {
    EVERY_UNIT(u) p->messages[0][u] = 0;
    for (int64_t node = 0; node < p->n_nodes && !*p->stop; node++) {
        const int32_t degree = p->degrees[node], depth = p->depths[node];
        ktesn_state net;
        EVERY_UNIT(u) net[u] = p->inputs[node][u] + p->messages[depth][u];
        if (degree) {
            double sum[KTESN_UNITS];
            EVERY_UNIT(u) sum[u] = p->states[node + 1][u];
            const int64_t end = node + p->sizes[node];
            for (int64_t child = node + 1; (child += p->sizes[child]) < end;)
                EVERY_UNIT(u) sum[u] += p->states[child][u];
            const float scale = 1 / sqrtf((float)degree);
            ktesn_state below, mixed;
            EVERY_UNIT(u) below[u] = (float)sum[u] * scale;
            mix(below, p->from_children, mixed);
            mix(p->states[node], p->from_parent, p->messages[depth + 1]);
            EVERY_UNIT(u) net[u] += mixed[u];
        }
        activate(net, p->states[node]);
    }
}

TARGET static inline void pool_round(const ktesn_pooling *p, ktesn_pool pools[2]) {
    int64_t counts[2] = {0}, totals[2][2][KTESN_UNITS] = {{{0}}};
    ktesn_state least[2], greatest[2];
    EACH(leaf, 2) EVERY_UNIT(u) least[leaf][u] = 1, greatest[leaf][u] = -1;
    for (int64_t first = 0; first < p->n_nodes && !*p->stop; first += RUN) {
        int32_t sums[2][2][KTESN_UNITS] = {{{0}}};
        for (int64_t node = first; node < first + RUN && node < p->n_nodes; node++) {
            const int leaf = !p->degrees[node];
            counts[leaf]++;
            EVERY_UNIT(u) {
                const float x = p->states[node][u];
                sums[leaf][0][u] += (int32_t)(x * GRID);
                sums[leaf][1][u] += (int32_t)(x * GRID * x);
                least[leaf][u] = x < least[leaf][u] ? x : least[leaf][u];
                greatest[leaf][u] = x > greatest[leaf][u] ? x : greatest[leaf][u];
            }
        }
        EACH(leaf, 2) {
            EACH(power, 2) EVERY_UNIT(u) totals[leaf][power][u] += sums[leaf][power][u];
        }
    }
    EACH(leaf, 2) {
        EVERY_UNIT(u) {
            const double count = (double)counts[leaf] * GRID;
            const double mean = (double)totals[leaf][0][u] / count;
            const double variance = (double)totals[leaf][1][u] / count - mean * mean;
            const int varies = least[leaf][u] < greatest[leaf][u] && variance > 0;
            pools[leaf].mean[u] = counts[leaf] ? mean : NAN;
            pools[leaf].variance[u] = !counts[leaf] ? NAN : varies ? variance : 0;
            pools[leaf].least[u] = counts[leaf] ? least[leaf][u] : NAN;
            pools[leaf].greatest[u] = counts[leaf] ? greatest[leaf][u] : NAN;
        }
    }
}

TARGET void VARIANT(ktesn_pool_states)(const ktesn_pooling *pooling) {
    const ktesn_pooling p = *pooling;
    for (int64_t round = 0; round < p.n_rounds; round++) {
        if (round) next_round(&p);
        else first_round(&p);
        pool_round(&p, p.pools + 2 * round);
    }
}
