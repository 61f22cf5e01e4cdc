#define BODY "bags/product_body.h"
#include "simd/avx2.h"
