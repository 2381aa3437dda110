/* Tells whether application threads are still calling, without their reading a clock. */
#pragma once

#include "runtime/base/clock.h"

#include <stdatomic.h>
#include <stdbool.h>

/* How long a thread may take for each call, on average, before others do its work. */
#define PULSE_GRACE (50 * MICROSECOND)

/* Beats may be lost when threads race; that it changes is all that matters. */
struct pulse {
    _Atomic uint32_t beats;
};

/* What the watchers have seen of a pulse. */
struct pulse_watch {
    _Atomic uint32_t beats;
    _Atomic int64_t changed_at, alive_until;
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

/* For a call that was busy for longer than the grace. */
static inline void pulse_beat_for(struct pulse *pulse, int64_t span)
{
    atomic_store_explicit(&pulse->beats, pulse_beats(pulse) + (uint32_t)(span / PULSE_GRACE), memory_order_relaxed);
}

static inline bool pulse_is_alive(const struct pulse *pulse, struct pulse_watch *watch)
{
    uint32_t beats = pulse_beats(pulse), fresh = beats - atomic_load_explicit(&watch->beats, memory_order_relaxed);
    int64_t now = clock_now();
    if (!fresh) return now < atomic_load_explicit(&watch->alive_until, memory_order_relaxed);
    bool is_alive = fresh * PULSE_GRACE >= now - atomic_load_explicit(&watch->changed_at, memory_order_relaxed);
    atomic_store_explicit(&watch->changed_at, now, memory_order_relaxed);
    atomic_store_explicit(&watch->alive_until, is_alive ? now + PULSE_GRACE : 0, memory_order_relaxed);
    atomic_store_explicit(&watch->beats, beats, memory_order_relaxed);
    return is_alive;
}

static inline bool pulse_beat_lately(const struct pulse_watch *watch)
{
    return clock_now() - atomic_load_explicit(&watch->changed_at, memory_order_relaxed) < MILLISECOND;
}
