/* Sleeping on a word. Every wait may end early, so callers check their condition again. */
#pragma once

#include "runtime/base/clock.h"

#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

enum futex_scope { FUTEX_IN_PROCESS = FUTEX_PRIVATE_FLAG, FUTEX_ACROSS_PROCESSES = 0 };

static inline void futex_wait(_Atomic uint32_t *word, uint32_t expected, int64_t deadline, enum futex_scope scope)
{
    /* Unlike FUTEX_WAIT, the bitset form takes an absolute time on the monotonic clock. */
    struct timespec until = timespec_of(deadline);
    syscall(SYS_futex, word, FUTEX_WAIT_BITSET | (int)scope, expected, deadline == NEVER ? NULL : &until, NULL,
            FUTEX_BITSET_MATCH_ANY);
}

static inline void futex_wake(_Atomic uint32_t *word, int count, enum futex_scope scope)
{
    syscall(SYS_futex, word, FUTEX_WAKE | (int)scope, count, NULL, NULL, 0);
}

/* Adds one to a word that processes share, and wakes all who sleep on it. */
static inline void futex_count_and_wake(_Atomic uint32_t *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE_OP, INT_MAX, NULL, word, FUTEX_OP(FUTEX_OP_ADD, 1, FUTEX_OP_CMP_EQ, 0));
}
