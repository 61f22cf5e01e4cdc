#include "product.h"

#include <string.h>

#include "dispatch.h"

typedef void multiplier(const ktesn_product *product);
multiplier ktesn_multiply_avx512, ktesn_multiply_avx2, ktesn_multiply_neon, ktesn_multiply_portable;

ktesn_multiplier ktesn_multiplier_for(const char *instruction_set) {
#if defined(KTESN_X86)
    if (!strcmp(instruction_set, "avx512")) return ktesn_multiply_avx512;
    if (!strcmp(instruction_set, "avx2")) return ktesn_multiply_avx2;
#elif defined(KTESN_ARM)
    if (!strcmp(instruction_set, "neon")) return ktesn_multiply_neon;
#else
    (void)instruction_set;
#endif
    return ktesn_multiply_portable;
}
