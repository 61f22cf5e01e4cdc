#include "dispatch.h"
#ifdef KTESN_X86
#include "lanes_avx512.h"

#define KERNEL ktesn_tile_avx512
#define BATCH 4
#include "tile.h"
#endif
