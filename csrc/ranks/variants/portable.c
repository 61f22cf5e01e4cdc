#define BODY "ranks/ranks_body.h"
#include "simd/portable.h"
