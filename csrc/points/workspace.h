/* What one call of the tile kernel keeps between its panels. Include a lanes header first. */
#ifndef KTESN_WORKSPACE_H
#define KTESN_WORKSPACE_H

#include "block.h"

#define VECTORS (PANEL / WIDTH)
#define FEW_POINTS 64

typedef struct {
    const ktesn_tile *tile;
    ktesn_path path;
    float radius_squared; /* of the box tests: epsilon, widened by all that rounding can do */
    int32_t *panels;      /* candidate panels */
    int32_t *listed;      /* candidate points, with room for a panel of padding */
    double *buffer;       /* [column set][lane], all zero between panels */
    uint8_t *touched;     /* for each run of WIDTH column sets, whether the buffer holds any */
    int32_t *runs;        /* the first set of each touched run */
    double *transposed;   /* [lane][touched run][WIDTH] */
    int64_t group;        /* the first of the PANEL row panels that near_group speaks of */
    unsigned near_group[FEW_POINTS]; /* for each column point, the near ones; a bit each */
    const coded_points *row_codes, *column_codes; /* on one grid */
    code_filter *sift;
    uint32_t *near_rows; /* for each listed point, the lanes that may be near it; a bit each */
} workspace;

#endif
