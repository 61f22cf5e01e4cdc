#define BODY "svm/svm_body.h"
#include "simd/avx2.h"
