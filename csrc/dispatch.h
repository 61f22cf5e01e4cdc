/* Which kernels this compiler can build. Every other one gets the portable kernel alone. */
#ifndef KTESN_DISPATCH_H
#define KTESN_DISPATCH_H

#include "codes.h"
#include "ktesn.h"

#if defined(__GNUC__) && defined(__x86_64__)
#define KTESN_X86 1
#elif defined(__GNUC__) && defined(__aarch64__)
#define KTESN_ARM 1
/* Either every target CPU has the dot product, or GCC builds it and Linux says who has it. */
#if defined(__ARM_FEATURE_DOTPROD) || (defined(__linux__) && !defined(__clang__))
#define KTESN_ARM_DOT 1
#endif
#endif

typedef int tile_kernel(const ktesn_tile *tile, code_filter *sift);

tile_kernel ktesn_tile_avx512, ktesn_tile_avx2, ktesn_tile_neon, ktesn_tile_portable;
code_filter ktesn_sift_vnni, ktesn_sift_avx512, ktesn_sift_avx2, ktesn_sift_neon,
    ktesn_sift_portable;

#endif
