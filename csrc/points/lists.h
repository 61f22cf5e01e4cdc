/* Lists of points or panels, made from the bits that a vector test gives. */
#ifndef KTESN_LISTS_H
#define KTESN_LISTS_H

#include "block.h"
#include "simd/loops.h"

/* Appends `first` plus the place of each set bit. The list needs room for a whole panel. */
static inline int64_t append_bits(int32_t *list, int64_t count, int64_t first, unsigned bits) {
    if (!bits) return count;
    EACH(lane, PANEL) {
        list[count] = (int32_t)first + lane;
        count += bits >> lane & 1;
    }
    return count;
}

/* Drops the padding from the end of an ascending list. */
static inline int64_t count_below(const int32_t *list, int64_t count, int64_t end) {
    while (count && list[count - 1] >= end) count--;
    return count;
}

static inline int lowest_bit(unsigned bits) {
#ifdef __GNUC__
    return __builtin_ctz(bits);
#else
    int place = 0;
    while (!(bits >> place & 1)) place++;
    return place;
#endif
}

#endif
