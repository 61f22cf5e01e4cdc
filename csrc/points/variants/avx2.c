#define BODY "points/tile_body.h"
#include "simd/avx2.h"
