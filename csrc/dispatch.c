#include "dispatch.h"

int ktesn_instruction_sets(ktesn_instruction_set found[KTESN_MAX_INSTRUCTION_SETS]) {
    int count = 0;
#ifdef KTESN_X86
    /* These also check that the operating system saves the wide registers. */
    if (__builtin_cpu_supports("avx512f"))
        found[count++] = (ktesn_instruction_set){"avx512", ktesn_tile_avx512};
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        found[count++] = (ktesn_instruction_set){"avx2", ktesn_tile_avx2};
#endif
#ifdef KTESN_ARM
    found[count++] = (ktesn_instruction_set){"neon", ktesn_tile_neon};
#endif
    found[count++] = (ktesn_instruction_set){"portable", ktesn_tile_portable};
    return count;
}
