#define BODY "pooling/pooling_body.h"
#include "simd/avx2.h"
