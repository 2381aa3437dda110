/* What lies inside a weir_request_t. Until it ends, its lane's lock guards it. */
#pragma once

#include "runtime/locks/sanitizer.h"
#include "runtime/match/match.h"
#include "runtime/progress/bulk.h"

enum { REQUEST_PENDING = -1 };

/* Where a pending request is. */
enum phase {
    RECEIVE_POSTED,  /* Among the lane's postings. */
    RECEIVE_PULLING, /* Matched; awaits the sender's ticket. */
    RECEIVE_MOVING,  /* With the bulk engine. */
    SEND_QUEUED,     /* In its stream's backlog. */
    SEND_DEPARTING,  /* Its frame is with an outlet that gathers. */
    SEND_EXPOSED,    /* Its envelope has gone with a ticket. */
    SEND_ANNOUNCED,  /* Its envelope has gone, and no ticket is out. */
    SEND_PULLED,     /* Matched; awaits room in the channel for a ticket. */
    SEND_MOVING,     /* With the bulk engine. */
};

struct request {
    _Atomic int status; /* REQUEST_PENDING, then a weir_status_t. */
    uint8_t phase;
    bool is_receive;
    struct weir_lane *lane;
    char *buffer;
    size_t length; /* For a pending receive, its capacity. */
    /* Its peer and tag are also a send's, and the result's. Once a request has a stream, its link is in one of that
     * stream's lists, and a send's entry is in the lane's table of offers. */
    struct posting posting;

    struct stream *stream;
    union {
        struct envelope *envelope; /* What a receive has matched. */
        uint64_t mark;             /* A departing send's; see struct outlet. */
    };
    weir_status_t fate;   /* What it ends with if it is revoked; WEIR_OK while nobody wants that. */
    bool is_pulled_again; /* A send: the receiver asked for a ticket while the last was still out. */
    struct transfer transfer;
};

_Static_assert(sizeof(struct request) <= sizeof(weir_request_t), "a request fits its public type");

static inline struct request *request_of(weir_request_t *request)
{
    return (struct request *)(void *)request;
}

static inline struct request *request_of_link(struct link *link)
{
    return container_of(link, struct request, posting.candidate.link);
}

static inline struct link *request_link(struct request *request)
{
    return &request->posting.candidate.link;
}

static inline int request_status(const struct request *request)
{
    /* acquire: the result and the buffer; see request_settle */
    return atomic_load_explicit(&request->status, memory_order_acquire);
}

static inline bool request_is_over(const struct request *request)
{
    return request_status(request) != REQUEST_PENDING;
}

static inline void request_begin(struct request *request, struct weir_lane *lane, enum phase phase)
{
    atomic_store_explicit(&request->status, REQUEST_PENDING, memory_order_relaxed);
    request->lane = lane;
    request->phase = (uint8_t)phase;
}

static inline void request_describe(struct request *request, int peer, uint64_t tag, size_t length)
{
    request->posting.candidate.peer = peer;
    request->posting.candidate.tag = tag;
    request->length = length;
}

static inline void request_define(struct request *request, bool is_receive, int peer, uint64_t tag, const void *buffer,
                                  size_t length)
{
    request->is_receive = is_receive;
    request->buffer = (char *)buffer;
    request_describe(request, peer, tag, length);
}

/* The last touch of a request. */
static ALWAYS_INLINE void request_settle(struct request *request, weir_status_t status)
{
    tsan_mirror_release(request);
    atomic_store_explicit(&request->status, (int)status, memory_order_release);
}

/* A message orders its receiver after its sender, also where ThreadSanitizer cannot follow it from one mapping to
 * another. This is the address by which both tell it so. */
static inline const void *message_edge(uint64_t tag)
{
    extern const char message_edges[256];
    return &message_edges[tag % sizeof message_edges];
}
