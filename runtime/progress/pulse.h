/* Tells whether application threads are still calling, without their reading a clock. */
#pragma once

#include "runtime/base/clock.h"

#include <stdatomic.h>
#include <stdbool.h>

/* How long a thread may be between two calls before others do its work. */
#define PULSE_GRACE (50 * MICROSECOND)

/* Beats may be lost when threads race; that it changes is all that matters. */
struct pulse {
    _Atomic uint32_t beats;
};

/* What the watchers have seen of a pulse. */
struct pulse_watch {
    _Atomic uint32_t beats;
    _Atomic int64_t changed_at;
};

static inline uint32_t pulse_beats(const struct pulse *pulse)
{
    return atomic_load_explicit(&pulse->beats, memory_order_relaxed);
}

static inline uint32_t pulse_beat(struct pulse *pulse)
{
    uint32_t beats = pulse_beats(pulse) + 1;
    atomic_store_explicit(&pulse->beats, beats, memory_order_relaxed);
    return beats;
}

static inline bool pulse_is_alive(const struct pulse *pulse, struct pulse_watch *watch)
{
    uint32_t beats = pulse_beats(pulse);
    int64_t now = clock_now();
    if (beats == atomic_load_explicit(&watch->beats, memory_order_relaxed))
        return now - atomic_load_explicit(&watch->changed_at, memory_order_relaxed) < PULSE_GRACE;
    atomic_store_explicit(&watch->changed_at, now, memory_order_relaxed);
    atomic_store_explicit(&watch->beats, beats, memory_order_relaxed);
    return true;
}
