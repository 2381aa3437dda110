/* A link: a path over one pair of ports, from its queue pairs' creation until they are gone. All of this is for the
 * event thread. */
#pragma once

#include "channels/ib/device.h"

struct ib_link;

/* What the two sides have agreed on, and who wants to know. */
struct ib_link_plan {
    struct ib_device *device;
    const struct ib_port *near, *far;
    unsigned near_gid, far_gid;
    uint64_t id; /* Of the path. */
    unsigned lane_groups;
    unsigned frame_queues; /* The greater of the two devices' figures. */
    bool is_initiator;
    bool can_fetch; /* Both devices take RDMA reads. */

    /* None is called from within a call of this header. */
    void *owner;
    /* The greetings have crossed. The owner now hands `path` to the host, or destroys the link. */
    void (*on_ready)(struct ib_link *link);
    /* It failed before it was ready, or the host has closed its path. The owner must destroy it. */
    void (*on_end)(struct ib_link *link, const char *reason);
};

enum ib_link_state { IB_LINK_CONNECTING, IB_LINK_UP, IB_LINK_RETIRED };

struct ib_link {
    struct path path;
    struct link link;
    struct ib_link_plan plan; /* Its `near` and `far` are valid during ib_link_create only. */
    uint8_t port;             /* At this end. */
    uint16_t pkey_index;
    enum ib_transport transport;
    uint32_t message_max;
    enum ib_link_state state; /* Changed under the poll lock. */
    bool lands_in_order;      /* Likewise: the device promises it of a write's bytes. */
    bool has_failed_in_use;
    struct alarm burial;
    unsigned holders; /* They put that off. */

    _Atomic(const char *) fault; /* NULL while it works. */
    atomic_bool has_ended;
    atomic_uint greetings; /* Heard, one on each queue pair. */
    uint64_t fetches;      /* The bulk pipe's lock guards it. */
    _Atomic uint64_t fetched;

    unsigned queue_pair_count; /* The same at both ends; each is joined to the one with its index. */
    struct ib_queue_pair *queue_pairs;
    struct ib_pipe *pipes;
};

enum { IB_EVERY_PORT = 0, IB_QUEUE_PAIRS_MAX = (PIPES_MAX - 1) * IB_QUEUES_MAX + 1 };

/* Its queue pairs are in the state INIT, in the port's partition, and have their receives posted. Each has
 * the link as its context. NULL with error_set. */
struct ib_link *ib_link_create(const struct ib_link_plan *plan);
struct ibv_qp *ib_link_queue_pair(const struct ib_link *link, unsigned index);
/* For the initiator, once every queue pair is ready to send on both sides. The other side answers by itself, so
 * iWARP's rule that the initiator speaks first is kept. */
void ib_link_greet(struct ib_link *link);
/* Any thread. `reason` is a literal. If the host has the path, it learns of this through the pipes. */
COLD void ib_link_fail(struct ib_link *link, const char *reason);
/* Those on that port. Another thread may call it under the poll lock. */
COLD void ib_links_fail(const struct ib_device *device, int port, const char *reason);
/* Its queue pairs stop at once, and its memory goes later. Its owner hears no more. */
void ib_link_destroy(struct ib_link *link);

static inline struct ib_link *ib_link_of(const struct path *path)
{
    return container_of(path, struct ib_link, path);
}

/* ---- contact.c ---- */

/* A port has come up, or its addresses have changed: ranks may now get paths that they lack. */
void ib_contacts_review(struct ib *ib);
