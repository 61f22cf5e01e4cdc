#define BODY "points/tile_body.h"
#include "simd/neon.h"
