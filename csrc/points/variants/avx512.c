#define BODY "points/tile_body.h"
#include "simd/avx512.h"
