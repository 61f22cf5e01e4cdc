#include "dispatch.h"
#ifdef KTESN_X86
#include "lanes_avx2.h"

#define KERNEL ktesn_tile_avx2
#define BATCH 2
#include "tile.h"
#endif
