#define BODY "ranks/ranks_body.h"
#include "simd/avx512.h"
