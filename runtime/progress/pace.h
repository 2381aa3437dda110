/* What a thread does between looks that find nothing: it spins, then yields, then sleeps. */
#pragma once

#include "runtime/base/clock.h"
#include "runtime/base/hints.h"

#include <sched.h>
#include <stdbool.h>

/* How long to sleep when no doorbell will tell of the next thing to do. */
#define NAP MILLISECOND
/* About what it costs to sleep and be woken. */
#define SPIN (8 * MICROSECOND)
/* A yield that lasts this long has handed the core to another thread. */
#define HANDOVER (2 * MICROSECOND)

struct pace {
    int64_t spin;           /* How long before it yields. */
    int64_t patience;       /* How long before it sleeps; negative for ever. */
    unsigned handovers_max; /* It also sleeps after this many. */
    unsigned handovers;
    int64_t idle;
    int64_t last_look; /* 0 after work. */
    bool is_crowded;   /* It has had a handover. */
};

/* If others want the core, it sleeps. It is then woken just as its partner runs, which is when spinning pays. */
static inline struct pace pace_spinning(int64_t patience)
{
    return (struct pace){.spin = SPIN, .patience = patience, .handovers_max = 1};
}

/* For a thread whose partner is never running. A few yields cost less than a wake-up; more only lengthen the queue. */
static inline struct pace pace_yielding(int64_t patience)
{
    return (struct pace){.patience = patience, .handovers_max = 5};
}

static inline void pace_note_work(struct pace *pace)
{
    pace->idle = pace->last_look = pace->handovers = 0;
}

/* False if it is time to sleep. */
static inline bool pace_linger(struct pace *pace, int64_t now)
{
    if (pace->last_look) pace->idle += now - pace->last_look;
    pace->last_look = now;
    if (pace->patience >= 0 && (pace->idle >= pace->patience || pace->handovers >= pace->handovers_max)) return false;
    if (pace->idle < pace->spin && !pace->handovers) {
        cpu_relax();
        return true;
    }
    sched_yield();
    int64_t back = clock_now();
    if (back - now >= HANDOVER) {
        pace->last_look = back;
        pace->handovers++;
        pace->is_crowded = true;
    }
    return true;
}

/* A lane's trust in spinning begins at 0. It falls with each wait that handed the core over, and rises with the others.
 * Once it is lost, one wait in so many tries again. */
enum { TRUST_MAX = 1024, TRUST_GAIN = 4, TRUST_LOST = -128, TRUST_RETRY = TRUST_LOST - 32 };

static inline bool spin_is_worth_trying(int trust)
{
    return trust >= TRUST_LOST;
}

static inline int spin_trust_after(int trust, bool was_crowded)
{
    if (was_crowded) return trust > TRUST_RETRY ? trust - 1 : TRUST_LOST;
    return trust < TRUST_MAX ? trust + TRUST_GAIN : trust;
}

static inline int64_t nap_deadline(int64_t deadline)
{
    int64_t end = clock_now() + NAP;
    return end < deadline ? end : deadline;
}
