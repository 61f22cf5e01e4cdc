#include "lanes_portable.h"

#define MULTIPLY ktesn_multiply_portable
#include "product_body.h"
