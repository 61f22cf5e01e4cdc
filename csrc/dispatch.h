/* Which kernels this compiler can build. Every other one gets the portable kernel alone. */
#ifndef KTESN_DISPATCH_H
#define KTESN_DISPATCH_H

#include "ktesn.h"

#if defined(__GNUC__) && defined(__x86_64__)
#define KTESN_X86 1
#elif defined(__GNUC__) && defined(__aarch64__)
#define KTESN_ARM 1
#endif

int ktesn_tile_avx512(const ktesn_tile *tile);
int ktesn_tile_avx2(const ktesn_tile *tile);
int ktesn_tile_neon(const ktesn_tile *tile);
int ktesn_tile_portable(const ktesn_tile *tile);

#endif
