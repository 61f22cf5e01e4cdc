#define BODY "pooling/pooling_body.h"
#include "simd/portable.h"
