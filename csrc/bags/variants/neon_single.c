#define SINGLE
#include "neon.c"
