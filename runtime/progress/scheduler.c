/* Taking turns. A turn takes at most WEIR_POLL_BUDGET frames from each source of one class. */
#include "runtime/progress/scheduler.h"

#include "runtime/progress/ring_watch.h"
#include "runtime/protocol/chores.h"
#include "runtime/protocol/frames.h"

#define ROUND_INTERVAL (50 * MICROSECOND)

enum { TURNS_BETWEEN_SYSTEM_CALLS = 32 };

/* With one class ready there is nothing to decide, and nothing is written. */
static ALWAYS_INLINE enum poll_class class_due(_Atomic tick_t *tick, const struct ratio *ratio, unsigned ready)
{
    if (likely(!(ready & (ready - 1)))) return (enum poll_class)__builtin_ctz(ready);
    tick_t latest = atomic_load_explicit(tick, memory_order_relaxed), next;
    do next = policy_next_tick(ratio, latest, ready);
    while (!atomic_compare_exchange_weak_explicit(tick, &latest, next, memory_order_relaxed, memory_order_relaxed));
    return class_of_tick(next);
}

/* ---- Shared sources ---- */

static ALWAYS_INLINE unsigned sources_ready(const struct rail *rail)
{
    unsigned ready = 0;
    for (const struct source *source = rail->sources; source < rail->sources + rail->source_count; source++)
        if (source->inlet->is_ready(source->inlet)) ready |= 1U << class_of_priority(source->inlet->priority);
    return ready;
}

static void frame_forward(struct weir *weir, const struct frame *frame)
{
    struct weir_lane *lane = lane_at(weir, frame->route.lane);
    struct fragment *fragment = lane ? fragment_copy(&weir->fragments, NULL, frame) : NULL;
    if (fragment)
        lane_hand(lane, &lane->inbox, &fragment->node);
    else
        peer_fault(weir, frame->route.peer, "there was no memory to hold its message");
}

/* The caller holds the lock of `own`, unless that is NULL. Returns how many frames it took. */
static size_t source_drain(struct weir *weir, struct source *source, struct weir_lane *own, size_t budget) UNSHARED
{
    struct inlet *inlet = source->inlet;
    size_t taken = 0;
    for (struct frame frame; taken < budget && inlet->peek(inlet, &frame); taken++) {
        if (own && frame.route.lane == own->id && !own->mail && pending_is_empty(&own->inbox))
            frames_take(own, &frame, NULL);
        else
            frame_forward(weir, &frame);
        inlet->release(inlet);
    }
    uint32_t frames = atomic_load_explicit(&source->frames, memory_order_relaxed);
    atomic_store_explicit(&source->frames, frames + (uint32_t)taken, memory_order_relaxed);
    return taken;
}

/* Without `own`, forwarding alone does not count as work: whether there is any shows when the lane is visited. */
static enum outlook sources_take_turn(struct weir *weir, struct rail *rail, enum poll_class due, struct weir_lane *own)
{
    enum outlook outlook = OUTLOOK_LATER;
    size_t budget = weir->settings.poll_budget;
    for (struct source *source = rail->sources; source < rail->sources + rail->source_count; source++) {
        struct inlet *inlet = source->inlet;
        if (class_of_priority(inlet->priority) != due || !inlet->is_ready(inlet)) continue;
        if (!mutex_try_lock(&source->lock)) continue;
        size_t taken = source_drain(weir, source, own, budget);
        mutex_unlock(&source->lock);
        /* The source looked empty for a moment while its frames were put in order. */
        if (taken == budget) runtime_announce(weir);
        if (taken == budget || (own && taken)) outlook = OUTLOOK_WORKED;
    }
    return outlook;
}

void scheduler_empty_sources(struct weir *weir, struct rail *rail)
{
    for (struct source *source = rail->sources; source < rail->sources + rail->source_count; source++) {
        mutex_lock(&source->lock);
        source_drain(weir, source, NULL, source->inlet->count(source->inlet));
        mutex_unlock(&source->lock);
    }
    runtime_announce(weir);
}

static void rail_reclaim(struct rail *rail)
{
    if (rail->channel->ops->reclaim) rail->channel->ops->reclaim(rail->channel);
}

static ALWAYS_INLINE bool rail_is_dormant(const struct rail *rail)
{
    return atomic_load_explicit(&rail->channel->is_dormant, memory_order_relaxed);
}

void scheduler_count_sleepers(struct weir *weir, int change)
{
    for (unsigned index = 0; index < weir->rail_count; index++) {
        struct channel *channel = weir->rails[index]->channel;
        if (channel->ops->count_sleepers) channel->ops->count_sleepers(channel, change);
    }
}

/* ---- A waiter's own lane ---- */

static bool lane_has_rings(const struct weir_lane *lane)
{
    bool has_rings = false;
    for (unsigned index = 0; index < lane->weir->rail_count; index++)
        has_rings |= lane_rings(lane, lane->weir->rails[index]) != 0;
    return has_rings;
}

/* A lane that has rings, which cost a load to poll, makes the system call less often. */
static NOINLINE void lane_poll_rail(struct weir_lane *lane, struct rail *rail)
{
    if (rail->channel->polls_cheaply || !lane_has_rings(lane) ||
        pulse_beat(&lane->turns) % TURNS_BETWEEN_SYSTEM_CALLS == 0)
        rail->poll(rail->channel);
}

bool scheduler_makes_system_calls(const struct weir_lane *lane)
{
    const struct rail *last = lane->weir->rails[lane->weir->rail_count - 1];
    return last->poll && !rail_is_dormant(last) && !lane_has_rings(lane);
}

static ALWAYS_INLINE uint64_t rings_ready(const struct rail *rail, uint64_t rings)
{
    uint64_t ready = 0;
    for (; rings; rings &= rings - 1)
        if (leased_ring_is_ready(&rail->rings[__builtin_ctzll(rings)])) ready |= rings & -rings;
    return ready;
}

static ALWAYS_INLINE void own_rings_take_turn(struct weir_lane *lane, struct rail *rail, uint64_t rings,
                                              const struct request *goal) REQUIRES(LANE_LOCK)
{
    /* Each gets at least one frame, so that a flood in the first starves none. */
    for (rings &= lane_rings(lane, rail); rings; rings &= rings - 1) {
        struct leased_ring *ring = &rail->rings[__builtin_ctzll(rings)];
        frames_take_from_ring(lane, ring, lane->weir->settings.poll_budget, goal);
        ring_watch_if_busy(lane, ring);
    }
}

enum outlook scheduler_serve_lane(struct weir_lane *lane, const struct request *goal)
{
    struct weir *weir = lane->weir;
    enum outlook outlook = OUTLOOK_IDLE;
    if (unlikely(lane_chores(lane) || lane_has_mail(lane))) {
        lane_lock(lane);
        outlook = chores_do(lane);
        lane_unlock(lane);
    }
    for (unsigned index = 0; index < weir->rail_count; index++) {
        struct rail *rail = weir->rails[index];
        if (unlikely(rail->poll)) {
            if (rail_is_dormant(rail)) continue;
            lane_poll_rail(lane, rail);
        }
        unsigned ready = sources_ready(rail);
        uint64_t rings = rings_ready(rail, lane_rings(lane, rail));
        if (rings) ready |= 1U << CLASS_EAGER;
        if (!ready) continue;

        enum poll_class due = class_due(&lane->ticks[rail->kind], rail->ratio, ready);
        lane_lock(lane);
        if (due == CLASS_EAGER) {
            own_rings_take_turn(lane, rail, rings, goal);
            outlook = OUTLOOK_WORKED;
        } else {
            outlook = outlook_join(outlook, sources_take_turn(weir, rail, due, lane));
        }
        lane_unlock(lane);
        if (due != CLASS_EAGER) rail_reclaim(rail);
    }
    return outlook;
}

bool scheduler_serve_rings(struct weir_lane *lane, const struct request *goal)
{
    for (unsigned index = lane->weir->rail_count; index-- > 0;) {
        struct rail *rail = lane->weir->rails[index];
        uint64_t ready = rings_ready(rail, lane_rings(lane, rail));
        if (!ready) continue;
        lane_lock(lane);
        own_rings_take_turn(lane, rail, ready, goal);
        lane_unlock(lane);
        return true;
    }
    return false;
}

/* ---- Everybody else's ---- */

static bool lane_is_attended(struct weir_lane *lane)
{
    if (lane->has_waiter || lane->presence >= LANE_ATTEND) return true;
    return !conditional_is_biased_to_me(&lane->lock) && pulse_is_alive(&lane->pulse, &lane->watch);
}

static enum outlook rail_take_turn(struct weir *weir, struct rail *rail)
{
    if (rail_is_dormant(rail)) return OUTLOOK_IDLE;
    if (rail->poll) rail->poll(rail->channel);
    uint64_t rings = rings_ready(rail, rail->ring_mask), unattended = 0;
    for (uint64_t left = rings; left; left &= left - 1)
        if (!lane_is_attended(rail->rings[__builtin_ctzll(left)].lane)) unattended |= left & -left;
    unsigned ready = sources_ready(rail) | (unattended ? 1U << CLASS_EAGER : 0);
    enum outlook outlook = rings || ready ? OUTLOOK_LATER : OUTLOOK_IDLE;
    rail_reclaim(rail);
    if (!ready) return outlook;

    enum poll_class due = class_due(&rail->tick, rail->ratio, ready);
    if (ready != 1U << due) outlook = OUTLOOK_WORKED;
    if (due != CLASS_EAGER) return outlook_join(outlook, sources_take_turn(weir, rail, due, NULL));
    for (; unattended; unattended &= unattended - 1) {
        struct leased_ring *ring = &rail->rings[__builtin_ctzll(unattended)];
        struct weir_lane *lane = ring->lane;
        if (!lane_try_visit(lane)) continue;
        if (lane_rings(lane, rail) & unattended & -unattended &&
            frames_take_from_ring(lane, ring, weir->settings.poll_budget, NULL))
            outlook = OUTLOOK_WORKED;
        lane_unlock(lane);
    }
    return outlook;
}

static bool lane_has_work(const struct weir_lane *lane)
{
    return lane_chores(lane) || lane_has_mail(lane);
}

static enum outlook enlisted_visit(struct weir_lane *lane)
{
    /* A sleeper wakes at the same doorbell as we would, and calls for help if it leaves chores behind. */
    if (lane->sleepers && !lane_has_mail(lane)) return OUTLOOK_IDLE;
    if (lane_is_attended(lane) || !lane_try_visit(lane)) return OUTLOOK_LATER;
    enum outlook outlook = chores_do(lane);
    lane_unlock(lane);
    return outlook;
}

static void lane_discharge(struct weir_lane *lane)
{
    atomic_fetch_sub(&lane->weir->enlisted.count, 1);
    atomic_store(&lane->is_enlisted, false);
    full_barrier(); /* pairs with the one in lane_enlist */
    if (lane_has_work(lane)) lane_enlist(lane);
}

static enum outlook enlisted_visit_all(struct weir *weir, weir_priority_t priority, const struct weir_lane *own)
{
    enum outlook outlook = OUTLOOK_IDLE;
    for (node_t *node = pending_take_all(&weir->enlisted.queues[priority]), *next; node; node = next) {
        next = node->next;
        struct weir_lane *lane = container_of(node, struct weir_lane, node);
        if (!lane_has_work(lane)) {
            lane_discharge(lane);
            continue;
        }
        if (lane != own) outlook = outlook_join(outlook, enlisted_visit(lane));
        pending_push(&weir->enlisted.queues[lane_priority(lane)], node);
    }
    return outlook;
}

/* A lane may be enlisted and yet have nothing that it can do. Its class then gives up the turn. */
static enum outlook enlisted_take_turn(struct weir *weir, const struct weir_lane *own)
{
    struct enlisted_lanes *enlisted = &weir->enlisted;
    if (!enlisted->count) return OUTLOOK_IDLE;
    if (atomic_exchange(&enlisted->is_being_visited, true)) return OUTLOOK_LATER;
    unsigned ready = 0;
    for (weir_priority_t priority = 0; priority < (weir_priority_t)PRIORITIES; priority++)
        if (!pending_is_empty(&enlisted->queues[priority])) ready |= 1U << class_of_priority(priority);

    enum outlook outlook = OUTLOOK_IDLE;
    while (ready && outlook != OUTLOOK_WORKED) {
        enum poll_class due = class_due(&enlisted->tick, &weir->settings.poll_ratio, ready);
        weir_priority_t priority = due == CLASS_HIGH ? WEIR_PRIORITY_HIGH : WEIR_PRIORITY_LOW;
        outlook = outlook_join(outlook, enlisted_visit_all(weir, priority, own));
        ready &= ~(1U << due);
    }
    atomic_store(&enlisted->is_being_visited, false);
    return outlook;
}

enum outlook scheduler_round(struct weir *weir, const struct weir_lane *own)
{
    if (unlikely(!pending_is_empty(&weir->event.errands)) && !weir->event.is_running) event_run_lone_errands(weir);
    enum outlook outlook = OUTLOOK_IDLE;
    for (unsigned index = 0; index < weir->rail_count; index++)
        outlook = outlook_join(outlook, rail_take_turn(weir, weir->rails[index]));
    return outlook_join(outlook, enlisted_take_turn(weir, own));
}

enum outlook scheduler_round_if_due(struct weir_lane *own, int64_t now)
{
    struct weir *weir = own->weir;
    if (now < atomic_load_explicit(&weir->next_round, memory_order_relaxed)) return OUTLOOK_IDLE;
    atomic_store_explicit(&weir->next_round, now + ROUND_INTERVAL, memory_order_relaxed);
    return scheduler_round(weir, own);
}

/* ---- Large messages ---- */

static enum outlook bulk_take_turn(struct bulk *bulk, struct weir_lane *own, enum portion portion)
{
    if (own)
        pulse_beat(&bulk->pulse);
    else if (pulse_is_alive(&bulk->pulse, &bulk->watch))
        return OUTLOOK_LATER;
    struct transfer *over;
    int64_t start = own ? clock_now() : 0;
    enum outlook outlook = bulk_step(bulk, portion, &over);
    if (start) pulse_beat_for(&bulk->pulse, clock_now() - start);
    if (!over) return outlook;

    struct weir_lane *lane = container_of(over, struct request, transfer)->lane;
    if (lane != own) {
        lane_hand(lane, &lane->finished, &over->node);
        return outlook;
    }
    lane_lock(lane);
    chores_conclude(lane, over);
    lane_unlock(lane);
    return outlook;
}

enum outlook scheduler_move_bulk(struct weir *weir, struct weir_lane *own, enum portion portion)
{
    enum outlook outlook = OUTLOOK_IDLE;
    for (unsigned index = 0; index < weir->rail_count; index++)
        if (!bulk_is_empty(&weir->rails[index]->bulk))
            outlook = outlook_join(outlook, bulk_take_turn(&weir->rails[index]->bulk, own, portion));
    return outlook;
}

bool scheduler_may_have_displaced(const struct weir *weir)
{
    for (unsigned index = 0; index < weir->rail_count; index++) {
        const struct bulk *bulk = &weir->rails[index]->bulk;
        if (!bulk_is_empty(bulk) && pulse_beat_lately(&bulk->watch)) return true;
    }
    return false;
}

uint32_t scheduler_activity(const struct weir *weir)
{
    uint32_t sum = weir->enlisted.ever;
    for (unsigned index = 0; index < weir->rail_count; index++) {
        const struct rail *rail = weir->rails[index];
        for (unsigned source = 0; source < rail->source_count; source++) sum += rail->sources[source].frames;
        for (uint64_t rings = rail->ring_mask; rings; rings &= rings - 1)
            sum += rail->rings[__builtin_ctzll(rings)].frames;
    }
    return sum;
}
