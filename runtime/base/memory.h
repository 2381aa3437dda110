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

enum { WORD = sizeof(uint64_t) };

/* The first and the last `width` bytes, which may overlap. */
static ALWAYS_INLINE void copy_ends(char *to, const char *from, size_t size, size_t width)
{
    memcpy(to, from, width);
    memcpy(to + size - width, from + size - width, width);
}

/* memcpy, without the call for up to two words. With no bytes, the pointers may be NULL. */
static ALWAYS_INLINE void copy_bytes(void *to, const void *from, size_t size)
{
    if (unlikely(size > 2 * (size_t)WORD))
        memcpy(to, from, size);
    else if (likely(size >= WORD))
        copy_ends(to, from, size, WORD);
    else if (size >= 4)
        copy_ends(to, from, size, 4);
    else if (size >= 2)
        copy_ends(to, from, size, 2);
    else if (size)
        memcpy(to, from, 1);
}
