#define BODY "bags/product_body.h"
#include "simd/neon.h"
