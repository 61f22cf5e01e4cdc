#include "dispatch.h"
#ifdef KTESN_X86
#include "lanes_avx2.h"

#define MULTIPLY ktesn_multiply_avx2
#include "product_body.h"
#endif
