/* Tells ThreadSanitizer of orderings that are real but that it cannot see. The calls are weak, so they reach an
 * application's sanitizer from an ordinary build of Weir, and cost one predictable branch without one. */
#pragma once

#include "runtime/base/hints.h"

#include <stdbool.h>

void __tsan_acquire(void *address) __attribute__((weak, visibility("default"))); /* NOLINT: the sanitizer's name */
void __tsan_release(void *address) __attribute__((weak, visibility("default"))); /* NOLINT: the sanitizer's name */

#if defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define TSAN_SEES_WEIR true
#endif
#endif
#ifndef TSAN_SEES_WEIR
#define TSAN_SEES_WEIR false
#endif

static inline bool tsan_is_present(void)
{
    return unlikely(__tsan_acquire != NULL);
}

/* For an edge that runs through assembly or another process. */
static inline void tsan_acquire(const void *address)
{
    if (tsan_is_present()) __tsan_acquire((void *)address);
}

static inline void tsan_release(const void *address)
{
    if (tsan_is_present()) __tsan_release((void *)address);
}

/* For an edge made of C11 atomics. An instrumented build leaves it unsaid, so that the atomics themselves are judged.
 */
static inline void tsan_mirror_acquire(const void *address)
{
    if (!TSAN_SEES_WEIR) tsan_acquire(address);
}

static inline void tsan_mirror_release(const void *address)
{
    if (!TSAN_SEES_WEIR) tsan_release(address);
}
