/* The state of the ib bypass.
 *
 * Locks are taken after the trunk's, in this order: the poll lock, a pipe, a stock, a pool. What names no lock belongs
 * to the event thread. */
#pragma once

#include "channels/alarm.h"
#include "channels/bypass.h"
#include "channels/ib/counters.h"
#include "channels/ib/survey.h"
#include "runtime/locks/lock_free.h"

LOCK_ROLE(IB_POLL_LOCK);

struct ib {
    struct bypass bypass;
    struct bypass_host *host;
    struct channel_host *runtime;
    const struct ib_config *config;

    /* From ib_start on. */
    atomic_bool is_started;
    struct alarms alarms;
    struct link devices;          /* Added to under the poll lock. */
    struct link links;            /* Changed under the poll lock. */
    struct ib_contacts *contacts; /* contact.c's. */

    struct watch summons;        /* An eventfd: any thread calls the event thread with it. */
    struct alarm review;         /* Set while some pipe needs tending. */
    struct pending_queue listed; /* Those pipes. */
    struct alarm ring_check;     /* Set at growing intervals after a recall. */
    int64_t ring_check_delay;
    atomic_bool is_heeded, is_summoned, has_reports, needs_review;

    CACHE_ALIGNED struct mutex lock;
    struct link newsworthy GUARDED_BY(IB_POLL_LOCK); /* Pipes. */
    struct link rings GUARDED_BY(IB_POLL_LOCK);
    uint64_t ring_count GUARDED_BY(IB_POLL_LOCK);

    struct ib_counters counters;
};

static inline struct ib *ib_of(const struct bypass *bypass)
{
    return container_of(bypass, struct ib, bypass);
}

/* Opens the devices that are allowed, unless it has. False, with error_set, if it cannot. */
bool ib_start(struct ib *ib);

/* ---- contact.c; see struct bypass_ops ---- */

void ib_meet(struct bypass *bypass, int rank, unsigned lane_groups);
void ib_hear(struct bypass *bypass, int rank, const void *note, size_t size);
void ib_forget(struct bypass *bypass, int rank);
/* At the close, before the devices go. */
void ib_contacts_close(struct ib *ib);
