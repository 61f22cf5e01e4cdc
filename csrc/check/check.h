/* Checks of the libraries against their literal formulas, without Python, so that they can run
 * under an emulator: `make check-c`. They are no part of the package. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "simd/simd.h"

/* Each file here is a program of its own, and defines this. */
static int is_right(const char *instruction_set);

static inline double uniform(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (double)(state >> 11) * 0x1p-53;
}

int main(int count, char **arguments) {
    int failed = 0;
    for (int rank = 0; count && ktesn_instruction_set(rank); rank++) {
        const int right = is_right(ktesn_instruction_set(rank));
        printf("%s, %s: %s\n", *arguments, ktesn_instruction_set(rank), right ? "right" : "WRONG");
        failed |= !right;
    }
    return failed;
}
