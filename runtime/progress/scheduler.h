/* The weighted scheduler: which source of work a thread serves next. The caller holds no lock. */
#pragma once

#include "runtime/lane.h"

/* A waiter's turn: the lane's chores, and on each rail the class that is due among the lane's own rings and the shared
 * sources. It stops reading rings once `goal` (may be NULL) is over. */
enum outlook scheduler_serve_lane(struct weir_lane *lane, const struct request *goal);

/* Just after such a turn found nothing: the same for the rings alone, by a shorter path. True if frames came. */
bool scheduler_serve_rings(struct weir_lane *lane, const struct request *goal);

/* One turn on each rail and one for the enlisted lanes, for the lanes that nobody attends. `own` may be NULL. */
enum outlook scheduler_round(struct weir *weir, const struct weir_lane *own);
/* The same, if it is time that a waiter took its share. */
enum outlook scheduler_round_if_due(struct weir_lane *own, int64_t now);

/* One slice on each rail. With `own` NULL, it leaves large messages to application threads that are moving them. */
enum outlook scheduler_move_bulk(struct weir *weir, struct weir_lane *own, enum portion portion);

/* For a thread with no lane of its own. */
static inline enum outlook scheduler_look(struct weir *weir)
{
    enum outlook outlook = scheduler_round(weir, NULL);
    return outlook_join(outlook, scheduler_move_bulk(weir, NULL, PORTION_WHOLE));
}

/* Whether an application thread was moving large messages a moment ago. If it shares the caller's core, its pulse
 * stays dead for as long as the caller runs. */
bool scheduler_may_have_displaced(const struct weir *weir);

/* Whether each of this lane's turns now takes one. */
bool scheduler_makes_system_calls(const struct weir_lane *lane);
/* See channel_ops.count_sleepers. */
void scheduler_count_sleepers(struct weir *weir, int change);

/* Passes every frame that has reached the rail's shared sources to its lane. */
void scheduler_empty_sources(struct weir *weir, struct rail *rail);

/* Changes whenever frames have come. */
uint32_t scheduler_activity(const struct weir *weir);
