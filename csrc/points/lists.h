/* Lists of points or panels, made from the bits that a vector test gives. */
#ifndef KTESN_LISTS_H
#define KTESN_LISTS_H

#include "block.h"
#include "simd/loops.h"

/* Appends `first` plus the place of each set bit. The list needs room for a whole panel. */
static inline int64_t append_bits(int32_t *list, int64_t count, int64_t first, unsigned bits) {
    static const int32_t places[16][4] = {
        {0}, {0},    {1},    {0, 1},    {2},    {0, 2},    {1, 2},    {0, 1, 2},
        {3}, {0, 3}, {1, 3}, {0, 1, 3}, {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};
    EACH(quarter, PANEL / 4) {
        const unsigned four = bits >> 4 * quarter & 15;
        int32_t found[4];
        for (int i = 0; i < 4; i++) found[i] = (int32_t)first + 4 * quarter + places[four][i];
        memcpy(list + count, found, sizeof found);
        count += 0x4332322132212110 >> 4 * four & 7; /* how many bits each four have */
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
