#define BODY "points/tile_body.h"
#include "simd/portable.h"
