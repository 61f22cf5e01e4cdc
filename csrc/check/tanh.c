/* The bits of tanh must be the same on every machine, and right. */
#include "tanh/tanh.h"
#include "check.h"

static int is_right(const char *instruction_set) {
    (void)instruction_set;
    uint64_t digest = 0, bits;
    for (int i = -2000; i < 2000; i++) {
        double value = i / 97.0;
        ktesn_tanh(&value, 1);
        if (fabs(value - tanh(i / 97.0)) > 1e-15) return 0;
        memcpy(&bits, &value, sizeof bits);
        digest = digest * 31 + bits;
    }
    return digest == 0x52e49bbde65315e0u;
}
