#define BODY "bags/product_body.h"
#include "simd/avx512.h"
