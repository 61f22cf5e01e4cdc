#include "dispatch.h"
#include "lanes_portable.h"

#define KERNEL ktesn_tile_portable
#define BATCH 1 /* column points whose distances fit in the registers at once */
#include "tile.h"
