/* What two ranks tell each other to wire up. The lower rank initiates: it pairs the ports and asks for each link. */
#pragma once

#include "channels/ib/link.h"
#include "runtime/base/error.h"

enum ib_note_kind {
    IB_NOTE_PORTS,   /* To the initiator, at first and after each change: the methods, ports and remarks. */
    IB_NOTE_VERDICT, /* From it: what is amiss, in words. */
    IB_NOTE_REQUEST, /* From it: one method, the two ends of a link, and the method's detail. */
    IB_NOTE_ANSWER,  /* To it: the method's detail. */
    IB_NOTE_END,     /* Either way: the link is gone at this end, and why. */
    IB_NOTE_KINDS,
};

/* Of a port's device. */
struct ib_limits {
    uint8_t frame_queues;
    uint8_t reads_out, reads_in; /* RDMA reads at once on a queue pair. */
};

/* Ports, with what a peer must know of their devices. Each MTU is within the device's tuning. */
struct ib_roster {
    struct ib_ports ports;
    struct ib_limits limits[IB_PORTS_MAX];
};

/* The two ends of a link are a roster in this order, with one GID each. */
enum ib_side { IB_INITIATOR, IB_RESPONDER, IB_SIDES };

/* What a method has to say. */
struct ib_detail {
    uint32_t count;
    uint32_t words[1 + IB_QUEUE_PAIRS_MAX];
};

struct ib_note_head {
    uint64_t id;     /* Of the path. */
    uint8_t kind;    /* enum ib_note_kind */
    uint8_t methods; /* A bit for each enum ib_connect. */
    uint8_t lane_groups;
    uint8_t is_final; /* Of a verdict; of ports, that there will never be any. */
    uint32_t unused;
};

/* Every kind has this form, and leaves empty what it does not use. */
struct ib_note {
    struct ib_note_head head;
    struct ib_roster roster;
    struct ib_detail detail;
    char text[ERROR_TEXT_SIZE];
};

/* Only the parts in use travel. */
void ib_note_tell(struct ib *ib, int rank, struct ib_note *note);
/* False if the bytes are not a sound note. */
bool ib_note_read(struct ib_note *note, const void *bytes, size_t size);

/* Appends a port of `from`, with only that GID. */
void ib_roster_pick(struct ib_roster *ends, const struct ib_roster *from, unsigned port, unsigned gid);
