/* A small reservoir that runs in rounds over one tree, and statistics of its states.
 *
 * With f(x) = x / (1 + |x|), a node's first state is f(input), and each later one is
 * f(input + (sum of its children's states) / sqrt(degree) * from_children
 *         + (its parent's state) * from_parent).
 * Neither the instruction set nor the order of siblings changes a bit of the result. */
#ifndef KTESN_POOLING_H
#define KTESN_POOLING_H

#include <stdint.h>

#include "simd/simd.h"

#define KTESN_UNITS 32

typedef float ktesn_state[KTESN_UNITS];

/* The first quarter of a matrix's row. Quarter q of row i is that times entry (4 i / KTESN_UNITS,
 * q) of the Hadamard matrix of order 4. */
typedef float ktesn_row[KTESN_UNITS / 4];

/* Each unit's statistics over some nodes; all are NaN if there are none. */
typedef struct {
    double mean[KTESN_UNITS], variance[KTESN_UNITS], least[KTESN_UNITS], greatest[KTESN_UNITS];
} ktesn_pool;

/* Node v's input is of_labels[labels[v]], plus w[0] + ranks[i] * w[1] + centres[c] * w[2] for each
 * i from starts[v] up to starts[v + 1], where c is channels[i] and w is of_channels + 3 * c. */
typedef struct {
    int64_t n_nodes, n_rounds;
    const int32_t *depths, *degrees, *sizes, *labels; /* of the nodes, in preorder */
    const int64_t *starts;
    const int32_t *channels;
    const double *ranks, *centres;
    const ktesn_state *of_labels, *of_channels;
    const ktesn_row *from_children, *from_parent;
    ktesn_state *inputs, *states, *messages; /* room for n_nodes of each */
    ktesn_pool *pools;                       /* for each round, of the inner nodes and the leaves */
    const volatile int32_t *stop;            /* once this is set, the pools may be anything */
} ktesn_pooling;

KTESN_DISPATCHED(void, ktesn_pool_states, (const ktesn_pooling *pooling))

#endif
