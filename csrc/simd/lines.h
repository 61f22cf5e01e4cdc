/* Memory that starts on a cache line. C11's aligned_alloc is missing on Windows. */
#ifndef KTESN_LINES_H
#define KTESN_LINES_H

#include <stdint.h>
#include <stdlib.h>

static inline void *new_lines(int64_t count, size_t size) {
    char *raw = malloc((size_t)count * size + 64);
    if (!raw) return NULL;
    char *line = raw + (64 - (uintptr_t)raw % 64);
    line[-1] = (char)(line - raw);
    return line;
}

static inline void free_lines(void *lines) {
    if (lines) free((char *)lines - ((char *)lines)[-1]);
}

#endif
