/* Allocation for objects whose fields keep to their own cache lines, and arithmetic on sizes. */
#pragma once

#include "runtime/base/hints.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* `unit` is a power of two. */
static inline uint64_t round_up(uint64_t size, uint64_t unit)
{
    return (size + unit - 1) & ~(unit - 1);
}

static inline uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* Zeroed, sharing no cache line with anything else. Give it back with free. */
static inline void *allocate_lines(size_t size)
{
    size = round_up(size, CACHE_SPAN);
    void *memory = aligned_alloc(CACHE_SPAN, size);
    return memory ? memset(memory, 0, size) : NULL;
}

/* memcpy, without the call for a word or two. With no bytes, the pointers may be NULL. */
static ALWAYS_INLINE void copy_bytes(void *to, const void *from, size_t size)
{
    if (size - 8 <= 8) {
        memcpy(to, from, 8);
        memcpy((char *)to + size - 8, (const char *)from + size - 8, 8);
    } else if (size) {
        memcpy(to, from, size);
    }
}
