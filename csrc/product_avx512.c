#include "dispatch.h"
#ifdef KTESN_X86
#include "lanes_avx512.h"

#define MULTIPLY ktesn_multiply_avx512
#include "product_body.h"
#endif
