#define BODY "svm/svm_body.h"
#include "simd/avx512.h"
