/* The ids of the rdmacm method, and the channel that their events come by. */
#pragma once

#include "channels/ib/attempt.h"

struct ib_rdmacm {
    struct ib *ib;
    struct rdma_event_channel *channel;
    struct watch events;
    struct link listeners, orphans; /* Of struct ib_call. */
};

/* The context of an id. It serves one queue pair, or listens, or is an orphan that waits to be destroyed. */
struct ib_call {
    struct link link;
    struct rdma_cm_id *id;
    struct ib_attempt *attempt;
    unsigned index;
    struct ib_link *held; /* By an orphan. */
    bool is_unsettled;    /* It has connected or accepted on iWARP, and no event has come since. */
};

/* ---- rdmacm_ids.c ---- */

/* False with error_set, unless `result` is 0. */
bool ib_rdmacm_check(int result, const char *call);
/* NULL with error_set. */
struct ib_rdmacm *ib_rdmacm_open(struct ib_contacts *contacts);
/* In `list`. It takes over `id`, or makes one if that is NULL. NULL with error_set; `id` is then still the caller's. */
struct ib_call *ib_call_create(struct ib_rdmacm *cm, struct link *list, struct rdma_cm_id *id);
/* Its events must have been acknowledged. */
void ib_call_destroy(struct ib_call *call);

union ib_socket_address {
    struct sockaddr any;
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
};

/* Of either end of the attempt, as seen from here. */
union ib_socket_address ib_socket_address_of(const struct ib_attempt *attempt, const struct ib_terminal *end,
                                             unsigned port);
/* Whether rdmacm has bound the id to the port that the attempt's queue pairs are on. False with error_set. */
bool ib_id_fits(const struct rdma_cm_id *id, const struct ib_attempt *attempt);
/* The port number at which this end of the attempt is listened on. 0 with error_set. */
unsigned ib_rdmacm_listen(struct ib_rdmacm *cm, const struct ib_attempt *attempt);

/* ---- rdmacm.c ---- */

void ib_rdmacm_on_event(struct watch *watch);
