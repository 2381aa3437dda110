/* A lane: the unit of order, matching and priority, and of independence between threads. */
#pragma once

#include "runtime/locks/conditional_mutex.h"
#include "runtime/request.h"
#include "runtime/runtime.h"

/* What a lane has left to do. */
enum chore {
    CHORE_MAIL = 1,    /* Fragments taken from the inbox and not yet read. */
    CHORE_BLOCKED = 2, /* A stream waits for contact, room or credit; a doorbell will tell. */
    CHORE_RETRY = 4,   /* Something waits for memory, a ticket or a time; no doorbell will tell. */
    CHORE_PUSH = 8,    /* A stream's outlet has gathered frames, and holds them until it is pushed. */
};

/* The parts of `presence`. A thread that attends a lane polls it; one that holds it keeps its runtime from being freed.
 */
#define LANE_HOLD UINT64_C(1)
#define LANE_ATTEND (UINT64_C(1) << 32)

LOCK_ROLE(LANE_LOCK);

struct weir_lane {
    struct weir *weir;
    struct doorbell *bell; /* What its waiters sleep on. */
    size_t eager_limit;
    uint16_t id;
    _Atomic uint8_t priority;
    struct weir_lane *older;

    /* What a waiter polls without the lock. */
    _Atomic unsigned chores;
    _Atomic uint64_t ring_masks[CHANNEL_KINDS];
    struct pending_queue inbox;    /* Fragments. */
    struct pending_queue finished; /* Transfers that the bulk engine is done with. */

    CACHE_ALIGNED struct conditional_mutex lock;
    struct pulse pulse;
    _Atomic uint32_t beats_at_poll;
    bool has_news GUARDED_BY(LANE_LOCK);   /* A request has ended. */
    bool must_retry GUARDED_BY(LANE_LOCK); /* CHORE_RETRY was asked for since the chores began. */
    bool is_open GUARDED_BY(LANE_LOCK);
    struct stream *recent GUARDED_BY(LANE_LOCK);
    struct postings postings GUARDED_BY(LANE_LOCK);
    struct arrivals arrivals GUARDED_BY(LANE_LOCK);
    struct fragment_cache cache GUARDED_BY(LANE_LOCK);
    node_t *mail GUARDED_BY(LANE_LOCK);
    struct link streams GUARDED_BY(LANE_LOCK);
    struct link blocked GUARDED_BY(LANE_LOCK);  /* Streams. */
    struct link departed GUARDED_BY(LANE_LOCK); /* Streams of lost clients, until nothing needs them. */
    struct link graced GUARDED_BY(LANE_LOCK);   /* Canceled receives that still await a ticket. */
    struct table streams_by_peer GUARDED_BY(LANE_LOCK);
    struct table offers GUARDED_BY(LANE_LOCK), envelopes GUARDED_BY(LANE_LOCK); /* By peer and id. */
    uint64_t next_offer GUARDED_BY(LANE_LOCK);
    uint64_t losses_seen GUARDED_BY(LANE_LOCK);

    /* The waiters'. */
    CACHE_ALIGNED atomic_bool has_waiter; /* The first one, which can thus leave with a plain store. */
    _Atomic uint64_t presence;
    atomic_uint sleepers;
    atomic_int spin_trust;  /* See pace.h. */
    atomic_int lone_pushes; /* See carpool.h. */
    atomic_int burst_delay; /* See burst.h. */
    struct pulse turns;
    _Atomic tick_t ticks[CHANNEL_KINDS];

    /* The scheduler's. */
    CACHE_ALIGNED node_t node;
    atomic_bool is_enlisted;
    struct pulse_watch watch;
};

/* Creates it if need be. NULL without memory. */
struct weir_lane *lane_at(struct weir *weir, unsigned id);
/* When no other thread is left. */
void lanes_destroy(struct weir *weir);

/* Makes sure that the scheduler will visit it, for work that the caller has published. */
void lane_enlist(struct weir_lane *lane);
/* Any thread: adds to its inbox or its finished transfers, and wakes whoever should know. */
void lane_hand(struct weir_lane *lane, struct pending_queue *queue, node_t *node);
void lane_add_chore(struct weir_lane *lane, enum chore chore) REQUIRES(LANE_LOCK);

static inline struct weir_lane *lanes_newest(struct weir *weir)
{
    /* acquire: the lanes' fields; see lane_create */
    return atomic_load_explicit(&weir->lanes.newest, memory_order_acquire);
}

static inline weir_priority_t lane_priority(const struct weir_lane *lane)
{
    return (weir_priority_t)atomic_load_explicit(&lane->priority, memory_order_relaxed);
}

static inline unsigned lane_chores(const struct weir_lane *lane)
{
    return atomic_load_explicit(&lane->chores, memory_order_relaxed);
}

static inline bool lane_has_mail(const struct weir_lane *lane)
{
    return !pending_is_empty(&lane->inbox) || !pending_is_empty(&lane->finished) || lane_chores(lane) & CHORE_MAIL;
}

static inline uint64_t lane_rings(const struct weir_lane *lane, const struct rail *rail)
{
    /* acquire: the rings' inlets; see ring_lease_enter */
    return atomic_load_explicit(&lane->ring_masks[rail->kind], memory_order_acquire);
}

#define lane_lock(lane) lane_lock_at(lane, HERE)
#define lane_visit(lane) lane_visit_at(lane, HERE)
#define lane_try_visit(lane) lane_try_visit_at(lane, HERE)
#define lane_unlock(lane) lane_unlock_at(lane, HERE)

static ALWAYS_INLINE void lane_lock_at(struct weir_lane *lane, const char *place) ACQUIRES(LANE_LOCK)
{
    conditional_lock_at(&lane->lock, place);
}

static inline void lane_visit_at(struct weir_lane *lane, const char *place) ACQUIRES(LANE_LOCK)
{
    conditional_visit_at(&lane->lock, place);
}

static inline bool lane_try_visit_at(struct weir_lane *lane, const char *place) TRIES(LANE_LOCK)
{
    return conditional_try_visit_at(&lane->lock, place);
}

/* No fence: a sleeper arms the bell before it takes the lock to look at its request a last time. The bell rings first,
 * because once the lock is free, a close may be under way. */
static ALWAYS_INLINE void lane_unlock_at(struct weir_lane *lane, const char *place) RELEASES(LANE_LOCK)
{
    if (lane->has_news) {
        lane->has_news = false;
        doorbell_ring(lane->bell);
    }
    conditional_unlock_at(&lane->lock, place);
}

enum attendance { ATTENDS_NOT, ATTENDS_FIRST, ATTENDS_TOO };

/* The caller will poll the lane, and keeps it from being freed until lane_depart. */
static ALWAYS_INLINE enum attendance lane_attend(struct weir_lane *lane)
{
    if (!atomic_exchange(&lane->has_waiter, true)) return ATTENDS_FIRST;
    atomic_fetch_add(&lane->presence, LANE_ATTEND + LANE_HOLD);
    return ATTENDS_TOO;
}

static ALWAYS_INLINE void lane_depart(struct weir_lane *lane, enum attendance attendance)
{
    tsan_mirror_release(&lane->presence);
    if (attendance == ATTENDS_FIRST) /* release: its use of the runtime; see lane_wind_down */
        atomic_store_explicit(&lane->has_waiter, false, memory_order_release);
    else
        atomic_fetch_sub(&lane->presence, LANE_ATTEND + LANE_HOLD);
}

/* Ends a pending request that is in no list. */
static ALWAYS_INLINE void lane_end(struct weir_lane *lane, struct request *request, weir_status_t status)
    REQUIRES(LANE_LOCK)
{
    lane->has_news = true;
    request_settle(request, status);
}

static inline void lane_discard(struct weir_lane *lane, struct fragment *fragment) REQUIRES(LANE_LOCK)
{
    fragment_destroy(&lane->weir->fragments, &lane->cache, fragment);
}
