/* What the compiler and the processor are told about hot and cold code. */
#pragma once

#include <stddef.h>

/* Processors fetch lines in pairs, so what must not be shared keeps a span to itself. */
enum { CACHE_LINE = 64, CACHE_SPAN = 2 * CACHE_LINE };

#define CACHE_ALIGNED __attribute__((aligned(CACHE_SPAN)))
#define COLD __attribute__((cold, noinline))
#define NOINLINE __attribute__((noinline))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define count_of(array) (sizeof(array) / sizeof((array)[0]))
#define container_of(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

static inline void cpu_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static inline void prefetch_to_write(const void *address)
{
#if defined(__x86_64__)
    /* The builtin gives a plain prefetch unless the target is named. Processors without this one ignore it. */
    __asm__("prefetchw %0" : : "m"(*(const char *)address));
#else
    __builtin_prefetch(address, 1);
#endif
}

/* Lets earlier loads finish. Between two polls it is shorter than cpu_relax, and keeps the second from starting early.
 */
static inline void cpu_settle(void)
{
#if defined(__x86_64__)
    __builtin_ia32_lfence();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}
