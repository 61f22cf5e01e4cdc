/* tanh in place, to a few units in the last place, and with the same bits on every machine.
 *
 * The C library's tanh differs between machines in its last bits, which a chaotic reservoir
 * amplifies, and it does not vectorise. This one uses only operations that IEEE 754 fixes. */
#include <math.h>
#include <stdint.h>
#include <string.h>

#include "simd/loops.h"

#define LOG2_E 0x1.71547652b82fep0
#define LN2_HIGH 0x1.62e42feep-1 /* short enough that a small integer times it is exact */
#define LN2_LOW 0x1.a39ef35793c76p-33
#define ROUNDER 0x1.8p52 /* adding this leaves the nearest integer in the low bits */
#define SATURATED 20.0   /* tanh rounds to 1 from here on */

/* exp(r) - 1 for |r| <= ln(2) / 2 by its series, split in two chains that run side by side. */
static inline double expm1_near_zero(double r) {
    double s = r * r;
    double even =
        1 / 2. + s * (1 / 24. + s * (1 / 720. +
                                     s * (1 / 40320. + s * (1 / 3628800. + s * (1 / 479001600.)))));
    double odd =
        1 / 6. +
        s * (1 / 120. +
             s * (1 / 5040. + s * (1 / 362880. + s * (1 / 39916800. + s * (1 / 6227020800.)))));
    return r + s * (even + r * odd);
}

CLONED static void ktesn_tanh(double *values, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        double x = values[i] < SATURATED ? values[i] : SATURATED;
        values[i] = x > -SATURATED ? x : -SATURATED;
    }
    for (int64_t i = 0; i < count; i++) {
        /* tanh(x) = e / (e + 2), where e = exp(2x) - 1 and 2x = k ln(2) + r. */
        double twice = 2 * fabs(values[i]);
        double power = twice * LOG2_E + ROUNDER, k = power - ROUNDER;
        uint64_t bits;
        memcpy(&bits, &power, sizeof bits);
        bits = (bits + 1023) << 52;
        memcpy(&power, &bits, sizeof bits);
        double e = power * expm1_near_zero(twice - k * LN2_HIGH - k * LN2_LOW) + (power - 1);
        values[i] = copysign(e / (e + 2), values[i]);
    }
}
