/* Hints for the inner loops, where the compiler takes them. */
#ifndef KTESN_LOOPS_H
#define KTESN_LOOPS_H

/* EACH is a loop of fixed length, unrolled so that its arrays of vectors live in registers. */
#ifdef __GNUC__
#define EACH(i, count) _Pragma("GCC unroll 16") for (int i = 0; i < (count); i++)
#define PREFETCH(address) __builtin_prefetch(address, 1)
#else
#define EACH(i, count) for (int i = 0; i < (count); i++)
#define PREFETCH(address) (void)(address)
#endif

#endif
