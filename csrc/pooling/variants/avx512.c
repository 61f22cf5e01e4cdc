#define BODY "pooling/pooling_body.h"
#include "simd/avx512.h"
