#define BODY "svm/svm_body.h"
#include "simd/portable.h"
