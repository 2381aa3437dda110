/* An intake: the frames of one priority from every trunk, as one inlet. Ducts that have bytes take turns at one buffer,
 * so a peer that floods delays another by a buffer at most, and an idle peer has none. */
#pragma once

#include "runtime/trunk/trunk.h"

LOCK_ROLE(INTAKE_LOCK);

struct intake {
    CACHE_ALIGNED struct inlet inlet;
    struct pending_queue readable; /* Ducts. */
    atomic_bool is_busy;           /* There may be frames in the buffer, or ducts that await their turns. */

    CACHE_ALIGNED struct mutex lock;
    struct link turns GUARDED_BY(INTAKE_LOCK);

    /* These belong to whoever is taking frames. */
    char *buffer;
    char *next, *end;
    struct trunk *trunk; /* That the frames came from. */
};

void intake_init(struct intake *intake, weir_priority_t priority, const struct lock_domain *locks);
/* Before its first duct. False without memory. */
bool intake_prepare(struct intake *intake);
void intake_destroy(struct intake *intake);

/* These two are for the thread that holds the network's gate. */
void intake_notice(struct intake *intake, struct duct *duct);
void intake_forget(struct intake *intake, struct duct *duct);
