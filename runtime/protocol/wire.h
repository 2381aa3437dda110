/* The frames that two runtimes exchange on one lane. */
#pragma once

#include "channels/channel.h"

enum label {
    LABEL_EAGER = 1, /* A whole message: its tag, then its bytes. */
    LABEL_OFFER,     /* A message's envelope: struct offer. */

    /* The rest are notes. These carry an offer's id; see rendezvous.h. */
    LABEL_ACCEPT,
    LABEL_PULL,
    LABEL_TICKET,
    LABEL_WITHDRAW,

    /* These carry bytes of credit; see credit.h. */
    LABEL_CREDIT,
    LABEL_LAST_CREDIT,

    /* See ring_lease.h. */
    LABEL_RING_GRANT,
    LABEL_RING_ENTER,
    LABEL_RING_RECALL,
    LABEL_RING_LEAVE,
    LABEL_RING_WANTED, /* From another lane of this runtime. */
};

enum { EAGER_HEADER = sizeof(uint64_t) };

struct offer {
    uint64_t tag, length, id;
    struct ticket ticket; /* None if the sender's channel had no room. */
};

struct note {
    uint64_t value;
    struct ticket ticket;
};

static inline bool ticket_is_none(struct ticket ticket)
{
    return ticket.generation == 0;
}
