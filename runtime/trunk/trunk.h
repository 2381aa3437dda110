/* A trunk: all the paths to one peer, as one connection that loses nothing while any of them lives.
 *
 * Frames travel in a high and a low flow for each group of lanes, and large messages as cargo. With a bypass, one more
 * flow keeps to the carrier and takes the notes. The event thread alone adds and closes
 * strands. Locks are taken in this order: an intake, a trunk, a flow, the network's. */
#pragma once

#include "channels/bypass.h"
#include "channels/carrier.h"
#include "runtime/base/error.h"
#include "runtime/base/table.h"
#include "runtime/locks/lock_free.h"
#include "runtime/trunk/letter.h"

LOCK_ROLE(TRUNK_LOCK);
LOCK_ROLE(FLOW_LOCK);

/* The trunk's side of a pipe. */
struct duct {
    struct strand *strand;
    struct pipe *pipe;
    enum pipe_role role;
    atomic_bool is_ending, has_ended;
    _Atomic uint64_t bytes_sent;

    /* See duct.c. */
    bool is_shared;
    atomic_bool is_awaited;
    unsigned turns;
    _Atomic(struct flow *) holder;
    const struct flow *last_holder;

    /* For frames; its intake's lock guards these. */
    node_t node;
    atomic_bool is_queued;
    struct link link;
    struct flow *flow; /* Of the next frame that it brings. */
    uint64_t position; /* Of that frame in its flow. */
    char *rest;        /* The start of that frame. */
    size_t rest_size;
};

/* The slice that a bulk pipe is in the middle of, in one direction. */
struct slice_under_way {
    struct slice_header header; /* As on the wire. */
    uint64_t offset;
    size_t size;
    size_t done;         /* With the header and the last byte. */
    struct cargo *cargo; /* NULL once nobody wants it. */
};

enum { STRAND_HUNG_UP = -1, STRAND_SILENT = -2, STRAND_CLOSED_THERE = -3 };

/* The trunk's side of a path. */
struct strand {
    struct trunk *trunk;
    struct network *network; /* That polls it: the carrier's, or the bypass's. */
    struct path *path;       /* NULL once it is closed. */
    struct path facts;       /* Outlives that. */
    atomic_int fault;        /* 0 while it works; then an errno, or one of the above. */
    int64_t close_at;        /* The event thread's; 0 until it has seen the fault. */

    /* The event thread's: reviews in a row that found it silent, while some strand was answered and while none was. */
    unsigned silent_alone, silent_with_all;

    /* Of the bulk pipe. */
    atomic_bool can_read, can_write; /* Cleared before a call, and set by its result or by news. */
    bool is_writing GUARDED_BY(TRUNK_LOCK);
    struct slice_under_way in GUARDED_BY(TRUNK_LOCK), out GUARDED_BY(TRUNK_LOCK);
    double busy_until GUARDED_BY(TRUNK_LOCK);   /* In seconds, had every strand sent at its bandwidth. */
    struct loans *loans GUARDED_BY(TRUNK_LOCK); /* While it is open, if it is a bypass's. */

    struct duct ducts[];
};

enum { STRANDS_MAX = 2 * PATHS_MAX };

/* The frames of one priority, both ways. A position counts a flow's bytes from its beginning. */
struct flow {
    struct trunk *trunk;
    struct mutex lock;

    /* Frames are kept from `base` until they are acknowledged. */
    char *bytes GUARDED_BY(FLOW_LOCK);
    size_t capacity GUARDED_BY(FLOW_LOCK);
    uint64_t base GUARDED_BY(FLOW_LOCK), acked GUARDED_BY(FLOW_LOCK), appended GUARDED_BY(FLOW_LOCK);
    uint64_t written GUARDED_BY(FLOW_LOCK);  /* To the present duct. */
    _Atomic uint64_t departed;               /* To any. */
    uint64_t awaited GUARDED_BY(FLOW_LOCK);  /* The end of the last frame that the peer will acknowledge. */
    uint64_t vouched GUARDED_BY(FLOW_LOCK);  /* The end of the last that the close answers for. */
    struct duct *duct GUARDED_BY(FLOW_LOCK); /* NULL while no strand works. */
    struct duct *better_duct GUARDED_BY(FLOW_LOCK);
    uint64_t turn_ends GUARDED_BY(FLOW_LOCK); /* While it holds a shared duct. */
    char resume[SIGNAL_SIZE] GUARDED_BY(FLOW_LOCK);
    size_t resume_left GUARDED_BY(FLOW_LOCK);
    bool is_gathering GUARDED_BY(FLOW_LOCK);
    atomic_bool is_stalled; /* The pipe took less than it was given. */
    int64_t written_at GUARDED_BY(FLOW_LOCK);
    uint64_t waiting_lanes GUARDED_BY(FLOW_LOCK); /* Doorbell bits. */

    uint64_t received GUARDED_BY(FLOW_LOCK), answered GUARDED_BY(FLOW_LOCK);
    bool owes_answer GUARDED_BY(FLOW_LOCK);
};

struct trunk {
    struct network *network;
    int peer;
    atomic_int holders; /* Its peer until that is lost, each cargo, and the list for upkeep. */
    atomic_bool has_closed, was_dismissed, was_evicted; /* What the peer has said. */
    unsigned lane_groups, flow_count;
    struct flow *control; /* The flow that always has a way. */
    bool carrier_takes_data;

    struct mutex lock;
    struct strand *strands[STRANDS_MAX]; /* The event thread changes these five under the lock. */
    unsigned strand_count;
    struct strand *carries_small, *carries_control;
    char *bypass_trouble; /* Why the bypass has fewer paths than it might, or NULL. */
    unsigned read_hand GUARDED_BY(TRUNK_LOCK);
    bool is_lost GUARDED_BY(TRUNK_LOCK);
    struct table cargoes GUARDED_BY(TRUNK_LOCK);
    struct link moving GUARDED_BY(TRUNK_LOCK); /* Cargoes that were taken and are not yet over. */
    _Atomic uint64_t cargo_lanes;              /* Their doorbell bits. */
    struct pending_queue offered;              /* Cargoes on their way into the table. */
    struct pending_queue loan_mail;            /* Letters, read by whoever takes the lock next. */
    _Atomic uint64_t last_id;
    uint64_t takes_end GUARDED_BY(TRUNK_LOCK); /* In the high flow, of the last TAKE. */

    /* For upkeep. */
    node_t node;
    atomic_bool is_listed;
    struct link link;
    uint64_t acked_at_leave;
    int64_t listened_at, patience_ends;
    struct pending_queue notes;
    bool was_bypassed, is_stranded; /* The bypass has had a path; it has given up, and data has no other way. */

    struct flow flows[];
};

#define trunk_for_each_flow(flow, trunk) \
    for (struct flow * (flow) = (trunk)->flows; (flow) < (trunk)->flows + (trunk)->flow_count; (flow)++)

/* The flow for signals about cargo, which must stay in order. */
static inline struct flow *trunk_signals(struct trunk *trunk)
{
    return &trunk->flows[WEIR_PRIORITY_HIGH];
}

static inline unsigned flow_index(const struct flow *flow)
{
    return (unsigned)(flow - flow->trunk->flows);
}

/* ---- trunk.c ---- */

/* For the event thread; see struct carrier_host. */
bool trunk_path_up(struct carrier_host *host, int number, struct path *path);
void trunk_peer_lost(struct carrier_host *host, int number, weir_status_t status, const char *reason);
/* Tells the peer, if it can at once, and closes every strand. */
void trunk_drop(struct network *network, int number, const char *reason);
void trunk_close_strands(struct trunk *trunk, const char *reason);
bool trunk_has_unanswered_sends(struct trunk *trunk);
void trunk_release(struct trunk *trunk);
COLD void trunk_fault(const struct trunk *trunk, const char *reason);

/* ---- strand.c ---- */

/* Any thread that holds a lock which keeps the strand open. */
COLD void strand_fail(struct strand *strand, int fault);
/* After a receive that gave no bytes, which may mean only that the pipe is empty. */
void duct_note_end(struct duct *duct, ssize_t result);

/* For the event thread. */
bool strand_add(struct trunk *trunk, struct network *network, struct path *path);
void strand_close(struct strand *strand, const char *reason);
/* Gives up on the strands that have failed. True while there is more to review. */
bool strands_review(struct trunk *trunk, bool awaits_peer, int64_t now);
/* Any thread. */
struct duct *strand_duct_for(struct strand *strand, const struct flow *flow);

/* ---- silence.c ---- */

/* Event thread: fails the carrier's strands whose other host has stopped answering. True while that must be watched. */
bool strands_listen(struct trunk *trunk, bool awaits_peer, int64_t now);

/* ---- duct.c ---- */

/* The flow is locked, and marked as stalled. */
bool duct_take(struct duct *duct, struct flow *flow);
void duct_leave(struct duct *duct);
/* Pushes the stalled flows that would write on it, from that index round. */
void duct_push_flows(struct duct *duct, unsigned first);
/* Event thread. */
void ducts_give_turns(struct trunk *trunk);

/* ---- report.c ---- */

void trunk_describe(struct trunk *trunk, char *text, size_t capacity);
bool trunk_report_path(struct trunk *trunk, size_t index, weir_path_t *path);
/* Why data has no way. */
void trunk_explain_stranding(const struct trunk *trunk, char text[ERROR_TEXT_SIZE]);
/* That its messages take now. */
enum channel_kind trunk_channel(struct trunk *trunk);

/* ---- bypass.c ---- */

/* A note or a signal about a loan. It takes no lock: the trunk's may be held for as long as a slice takes to pin. */
void trunk_hear_for_bypass(struct trunk *trunk, const char *frame);
/* Event thread. */
void trunk_pass_notes(struct trunk *trunk);

static inline bool strand_works(const struct strand *strand)
{
    return !atomic_load_explicit(&strand->fault, memory_order_relaxed);
}

/* Under the lock that lets the caller send on it. */
static inline void duct_count(struct duct *duct, size_t bytes)
{
    atomic_store_explicit(&duct->bytes_sent, duct->bytes_sent + bytes, memory_order_relaxed);
}
