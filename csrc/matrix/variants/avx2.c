#define BODY "matrix/matrix_body.h"
#include "simd/avx2.h"
