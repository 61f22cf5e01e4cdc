#include "dispatch.h"
#ifdef KTESN_ARM
#include "lanes_neon.h"

#define KERNEL ktesn_tile_neon
#define BATCH 2
#include "tile.h"
#endif
