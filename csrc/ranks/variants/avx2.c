#define BODY "ranks/ranks_body.h"
#include "simd/avx2.h"
