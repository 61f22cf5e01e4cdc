/* The precision of a body: double, or single where its variant defines SINGLE. */
#ifdef SINGLE
typedef float real;
#define NAMED(name, set) name##_single_##set
#else
typedef double real;
#define NAMED(name, set) name##_##set
#endif

#define LINE (64 / (int)sizeof(real)) /* reals in a cache line */
