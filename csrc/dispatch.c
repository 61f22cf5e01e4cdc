/* Pairs each tile kernel with the best code filter that this CPU can run beside it. */
#include "dispatch.h"

#ifdef KTESN_X86
static int avx512(const ktesn_tile *tile) {
    if (__builtin_cpu_supports("avx512vnni")) return ktesn_tile_avx512(tile, ktesn_sift_vnni);
    if (__builtin_cpu_supports("avx512bw")) return ktesn_tile_avx512(tile, ktesn_sift_avx512);
    return ktesn_tile_avx512(tile, ktesn_sift_avx2);
}

static int avx2(const ktesn_tile *tile) { return ktesn_tile_avx2(tile, ktesn_sift_avx2); }
#endif

#ifdef KTESN_ARM
#ifdef __linux__
#include <sys/auxv.h>
#endif

static int neon(const ktesn_tile *tile) {
    code_filter *sift = ktesn_sift_portable;
#if defined(__ARM_FEATURE_DOTPROD)
    sift = ktesn_sift_neon;
#elif defined(KTESN_ARM_DOT)
    if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) sift = ktesn_sift_neon;
#endif
    return ktesn_tile_neon(tile, sift);
}
#endif

static int portable(const ktesn_tile *tile) {
    return ktesn_tile_portable(tile, ktesn_sift_portable);
}

int ktesn_instruction_sets(ktesn_instruction_set found[KTESN_MAX_INSTRUCTION_SETS]) {
    int count = 0;
#ifdef KTESN_X86
    /* These also check that the operating system saves the wide registers. */
    if (__builtin_cpu_supports("avx512f"))
        found[count++] = (ktesn_instruction_set){"avx512", avx512};
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        found[count++] = (ktesn_instruction_set){"avx2", avx2};
#endif
#ifdef KTESN_ARM
    found[count++] = (ktesn_instruction_set){"neon", neon};
#endif
    found[count++] = (ktesn_instruction_set){"portable", portable};
    return count;
}
