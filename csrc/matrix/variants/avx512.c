#define BODY "matrix/matrix_body.h"
#include "simd/avx512.h"
