/* What a weir_t holds.
 *
 * Locks are taken in this order, and never two of one kind:
 *     a lane, a source, the lane directory, the peers, a bulk engine, a channel's own.
 * The bulletin's lock and those that start threads are taken alone. */
#pragma once

#include "runtime/bulletin.h"
#include "runtime/fragment.h"
#include "runtime/launch/launch.h"
#include "runtime/peer.h"
#include "runtime/progress/event.h"
#include "runtime/progress/threads.h"

enum { LANE_PAGE = 256 };

typedef _Atomic(struct weir_lane *) lane_slot_t;

LOCK_ROLE(DIRECTORY_LOCK);

/* Lanes are only ever added, so readers take no lock. */
struct lane_directory {
    struct mutex lock;
    uint64_t losses GUARDED_BY(DIRECTORY_LOCK); /* Of peers. A lane created after one need not be swept for it. */
    lane_slot_t newest;
    _Atomic(lane_slot_t *) pages[(WEIR_MAX_LANE + 1) / LANE_PAGE];
};

/* The lanes that have work besides their rings; see lane_enlist. */
struct enlisted_lanes {
    struct pending_queue queues[PRIORITIES];
    _Atomic tick_t tick;
    _Atomic uint32_t count;       /* With those that a visitor has taken out of the queues. */
    _Atomic uint32_t ever;        /* To tell activity by. */
    atomic_bool is_being_visited; /* One visitor at a time, so that each sees them all. */
};

struct weir {
    struct channel_host host; /* With the rank, the size and the doorbells. */
    struct rail *rails[CHANNEL_KINDS];
    unsigned rail_count;
    struct peers peers;
    struct card *cards; /* CHANNEL_KINDS for each rank. */
    struct settings settings;
    struct launch launch;
    pid_t pid;
    struct lock_domain locks;
    struct heavy_barrier process_barrier;
    _Atomic uint32_t is_closing; /* A futex word. */
    _Atomic int64_t close_deadline;
    struct network *network, *bypass_network; /* The carrier's and the bypass's; NULL if not open. */

    CACHE_ALIGNED struct lane_directory lanes;
    CACHE_ALIGNED struct enlisted_lanes enlisted;
    CACHE_ALIGNED _Atomic int64_t next_round; /* When a waiter next serves the other lanes. */
    CACHE_ALIGNED struct fragment_store fragments;
    CACHE_ALIGNED _Atomic int64_t unleased; /* What is left of WEIR_UNEXPECTED_LIMIT. */
    CACHE_ALIGNED atomic_uint guests;       /* Threads inside a call that may wait, and has no lane. */
    struct bulletin bulletin;
    struct event_thread event;
    struct progress_threads progress;

    struct doorbells own_doorbells; /* Unless a channel has better. */
    struct channel_report {
        weir_channel_info_t info;
        char detail[256];
    } channel_reports[CHANNEL_KINDS];
};

static inline bool runtime_is_closing(const struct weir *weir)
{
    return atomic_load_explicit(&weir->is_closing, memory_order_relaxed);
}

/* Between these, a close waits for the calling thread. */
static inline void runtime_enter(struct weir *weir)
{
    atomic_fetch_add(&weir->guests, 1);
}

static inline weir_status_t runtime_leave(struct weir *weir, weir_status_t status)
{
    tsan_mirror_release(&weir->guests);
    atomic_fetch_sub(&weir->guests, 1);
    return status;
}

/* Tells the threads that serve every lane of work that the caller has published. */
static inline void runtime_announce(struct weir *weir)
{
    doorbells_announce_each(weir->host.doorbells, 0);
}

/* host.c: what channels are given. */
void host_init(struct weir *weir);
