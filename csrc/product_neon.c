#include "dispatch.h"
#ifdef KTESN_ARM
#include "lanes_neon.h"

#define MULTIPLY ktesn_multiply_neon
#include "product_body.h"
#endif
