/* Hints for the inner loops, where the compiler takes them. */
#ifndef KTESN_LOOPS_H
#define KTESN_LOOPS_H

#include <stdlib.h>

/* EACH is a loop of fixed length, unrolled so that its arrays of vectors live in registers.
 * ACROSS is one to put in vectors: unrolled whole, it would lose that role to the loop around it.
 */
#ifdef __GNUC__
#define EACH(i, count) _Pragma("GCC unroll 16") for (int i = 0; i < (count); i++)
#define ACROSS(i, count) _Pragma("GCC unroll 4") for (int i = 0; i < (count); i++)
#define PREFETCH(address) __builtin_prefetch(address, 1)
#define PREFETCH_TO_READ(address) __builtin_prefetch(address, 0)
#define OUTLINED __attribute__((noinline)) /* keeps a rare call from spilling registers */
#else
#define EACH(i, count) for (int i = 0; i < (count); i++)
#define ACROSS EACH
#define PREFETCH(address) (void)(address)
#define PREFETCH_TO_READ PREFETCH
#define OUTLINED
#endif

/* CLONED has a plain function compiled for AVX2 as well, and the loader pick one. Both give the
 * same bits. It needs glibc, whose name any standard header defines. */
#if defined(__GNUC__) && !defined(__clang__) && defined(__x86_64__) && defined(__GLIBC__)
#define CLONED __attribute__((target_clones("avx2", "default")))
#else
#define CLONED
#endif

#endif
