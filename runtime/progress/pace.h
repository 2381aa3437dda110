/* What a thread does between looks that find nothing: it spins, then yields, then sleeps. */
#pragma once

#include "runtime/base/clock.h"
#include "runtime/base/hints.h"

#include <sched.h>
#include <stdbool.h>

/* How long to sleep when no doorbell will tell of the next thing to do. */
#define NAP MILLISECOND
#define SPIN_BEFORE_YIELD (3 * MICROSECOND)

struct pace {
    int64_t patience;   /* How long before it sleeps; negative for ever. */
    int64_t idle_since; /* 0 after work. */
};

static inline void pace_note_work(struct pace *pace)
{
    pace->idle_since = 0;
}

/* False if it is time to sleep. */
static inline bool pace_linger(struct pace *pace, int64_t now)
{
    if (!pace->idle_since) pace->idle_since = now;
    int64_t idle = now - pace->idle_since;
    if (pace->patience >= 0 && idle >= pace->patience) return false;
    if (idle < SPIN_BEFORE_YIELD)
        cpu_relax();
    else
        sched_yield();
    return true;
}

static inline int64_t nap_deadline(int64_t deadline)
{
    int64_t end = clock_now() + NAP;
    return end < deadline ? end : deadline;
}
