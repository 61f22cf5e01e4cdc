#define BODY "matrix/matrix_body.h"
#include "simd/portable.h"
