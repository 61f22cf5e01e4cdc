/* Training and applying support vector machines on a Gram matrix. Plain C11, without Python.
 *
 * Training is in svm_body.h and deciding in decide.h. Both only read the matrix, so any
 * number of threads may share it. Nothing here checks its arguments. */
#ifndef KTESN_SVM_H
#define KTESN_SVM_H

#include <stdint.h>

#include "simd/simd.h"

#define KTESN_SVM_PADDING 16 /* a cached row is padded to a multiple of this */
#define KTESN_SVM_REST (-1)  /* as a machine's negative class: all the others */

/* Example e is column columns[e] of the matrix, and in training that row too. */
typedef struct {
    const void *values;
    int single; /* whether they are floats, and not doubles */
    int64_t stride, n_examples;
    const int32_t *columns;
} ktesn_gram;

static inline double ktesn_entry(ktesn_gram gram, int64_t row, int64_t column) {
    const int64_t at = row * gram.stride + column;
    return gram.single ? ((const float *)gram.values)[at] : ((const double *)gram.values)[at];
}

/* Machine m's value is intercepts[m] plus the sum of weights[i] times the kernel with
 * examples[i], for offsets[m] <= i < offsets[m + 1]. */
typedef struct {
    int64_t count;
    int64_t *offsets;
    int32_t *examples;
    double *weights, *intercepts;
} ktesn_machines;

typedef struct {
    ktesn_gram gram;
    const double *diagonal, *weights; /* of each example; its bound is its weight times the cost */
    const int32_t *classes;           /* of each example */
    const int32_t *members;           /* the examples by class, and ascending within one */
    const int64_t *starts;            /* where each class starts in `members`, and the last ends */
    const int32_t *sides;             /* each machine's positive class, then its negative one */
    int64_t n_costs;
    const double *costs; /* ascending: each starts from the solution of the one before */
    double tolerance;
    int64_t max_iterations;
    float *cache; /* any size that holds two rows of every machine gives the same bits */
    int64_t cache_size;
    const volatile int32_t *stop; /* another thread sets this to abandon the training */

    /* The results. Each machine needs room for all its examples. */
    ktesn_machines *machines; /* one set for each cost */
    int64_t *iterations;      /* [cost][machine] */
    double *gaps;             /* [cost][machine]: below the tolerance, if it was solved */
} ktesn_training;

/* Applies sets of machines to some rows of the matrix. */
typedef struct {
    ktesn_gram gram;
    int64_t n_rows, n_sets;
    const int32_t *rows;
    const ktesn_machines *machines;
    /* Unless count_votes, out[set][row][machine] is the machine's value. Otherwise the machines are
     * the pairs (0, 1), (0, 2), ... of that many classes, and out[set][row] holds each class's
     * votes, then each class's sum of values in its favour. */
    int count_votes;
    int64_t n_classes;
    double *out;
} ktesn_deciding;

/* Each returns 0, or -1 when out of memory. */
KTESN_DISPATCHED(int, ktesn_train, (const ktesn_training *training))
KTESN_DISPATCHED(int, ktesn_decide, (const ktesn_deciding *deciding))

#endif
