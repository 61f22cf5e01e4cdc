#include "svm.h"

#include <string.h>

#include "dispatch.h"

extern const ktesn_svm ktesn_svm_avx512, ktesn_svm_avx2, ktesn_svm_neon, ktesn_svm_portable;

const ktesn_svm *ktesn_svm_for(const char *instruction_set) {
#if defined(KTESN_X86)
    if (!strcmp(instruction_set, "avx512")) return &ktesn_svm_avx512;
    if (!strcmp(instruction_set, "avx2")) return &ktesn_svm_avx2;
#elif defined(KTESN_ARM)
    if (!strcmp(instruction_set, "neon")) return &ktesn_svm_neon;
#else
    (void)instruction_set;
#endif
    return &ktesn_svm_portable;
}
