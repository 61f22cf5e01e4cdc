/* The instruction sets, and the one dispatcher among them.
 *
 * A library writes its hot loops once, in a file that ends in _body.h, with the lane operations
 * that portable.h describes. Each file in the library's variants/ compiles that body for one
 * instruction set. A compiler that is not named here builds the portable variant alone. */
#ifndef KTESN_SIMD_H
#define KTESN_SIMD_H

#include <string.h>

/* EVERY_SET(F, a) is F(set, whether this CPU runs it, a) for each set, the fastest first. */
#if defined(__GNUC__) && defined(__x86_64__)
#define KTESN_X86 1
/* This also checks that the operating system saves the wide registers. */
#define CPU_HAS __builtin_cpu_supports
#define EVERY_SET(F, a)                                                                            \
    F(avx512, CPU_HAS("avx512f"), a) F(avx2, CPU_HAS("avx2") && CPU_HAS("fma"), a) F(portable, 1, a)
#elif defined(__GNUC__) && defined(__aarch64__)
#define KTESN_ARM 1
#define EVERY_SET(F, a) F(neon, 1, a) F(portable, 1, a)
#else
#define EVERY_SET(F, a) F(portable, 1, a)
#endif

/* The name of the instruction set that is this CPU's `rank`-th fastest, or NULL past the last. */
#define RETURN_IF_NEXT(set, runs, rank) if ((runs) && !rank--) return #set;
static inline const char *ktesn_instruction_set(int rank) {
    EVERY_SET(RETURN_IF_NEXT, rank)
    return NULL;
}

/* Declares the variants of a function that a body defines as VARIANT(name), and name_for(set),
 * which returns the one for an instruction set's name. */
#define DECLARE_VARIANT(set, runs, name) name##_function name##_##set;
#define RETURN_IF_NAMED(set, runs, name) if (!strcmp(wanted, #set)) return name##_##set;
#define KTESN_DISPATCHED(result, name, parameters)                                                 \
    typedef result name##_function parameters;                                                     \
    typedef name##_function *name##_variant;                                                       \
    EVERY_SET(DECLARE_VARIANT, name)                                                               \
    static inline name##_variant name##_for(const char *wanted) {                                  \
        EVERY_SET(RETURN_IF_NAMED, name)                                                           \
        return NULL;                                                                               \
    }

/* The same for a body that is also compiled in single precision: name_in(set, single). */
#define KTESN_DISPATCHED_TWICE(result, name, parameters)                                           \
    KTESN_DISPATCHED(result, name, parameters)                                                     \
    KTESN_DISPATCHED(result, name##_single, parameters)                                            \
    static inline name##_variant name##_in(const char *wanted, int single) {                       \
        return single ? name##_single_for(wanted) : name##_for(wanted);                            \
    }

#define KTESN_STRETCH 64 /* rows are padded to a multiple of this, for rows.h */
/* Single precision adds no more terms one after another. Equal terms all round the same way, so
 * the error can grow with their number, by 2e-8 each. */
#define KTESN_SHORT_SUM 256

#endif
