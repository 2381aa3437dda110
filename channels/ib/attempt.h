/* One link's way from a request to a path, and the methods by which its queue pairs are joined. */
#pragma once

#include "channels/ib/contact.h"

enum ib_phase {
    IB_PHASE_CREATING,
    IB_PHASE_ASKING,
    IB_PHASE_ANSWERING,
    IB_PHASE_RESOLVING,
    IB_PHASE_ROUTING,
    IB_PHASE_CONNECTING,
    IB_PHASE_AWAITING,
    IB_PHASE_GREETING,
    IB_PHASE_UP,
};

/* What a method needs of a port. */
struct ib_terminal {
    struct ib_gid gid;
    uint16_t lid;
    uint8_t number;
    uint8_t reads; /* How many RDMA reads this end may have under way on a queue pair. */
};

struct ib_attempt {
    struct link link;
    struct ib_contact *contact;
    struct ib_goal *goal; /* At the initiator, while it is wanted. */
    const struct ib_method *method;
    uint64_t id;
    struct ib_link *laid;

    enum ib_phase phase;
    int64_t phase_began;
    struct alarm deadline;
    const char *rebuff; /* See ib_attempt_rebuffed. */
    bool is_over_there; /* The peer needs no note of its end. */

    enum ib_transport transport;
    enum ibv_mtu mtu;
    bool needs_grh;
    struct ib_terminal near, far;

    /* The method's. */
    uint32_t first_psn;
    struct link calls;
    unsigned calls_behind;
};

/* False comes with error_set, and ends the attempt. */
struct ib_method {
    const char *name;
    enum ib_connect kind;
    /* At the initiator. */
    bool (*request)(struct ib_attempt *attempt, struct ib_detail *request);
    /* At the responder. Each of its queue pairs is ready before the initiator can learn its number. */
    bool (*answer)(struct ib_attempt *attempt, const struct ib_detail *request, struct ib_detail *answer);
    /* At the initiator. It leads to ib_attempt_greet or ib_attempt_fail. */
    bool (*connect)(struct ib_attempt *attempt, const struct ib_detail *answer);
    /* Optional. */
    void (*on_up)(struct ib_attempt *attempt);
    /* Optional; from any state, before the link is destroyed. */
    void (*end)(struct ib_attempt *attempt);
};

extern const struct ib_method ib_oob_method, ib_rdmacm_method;

/* After every attempt has ended. */
void ib_rdmacm_close(struct ib_contacts *contacts);

/* ---- method.c ---- */

/* Sets of methods have a bit for each enum ib_connect. */
unsigned ib_methods_allowed(const struct ib_config *config);
/* Those of both sides that can join these ends. None comes with error_set. */
unsigned ib_methods_between(const struct ib_contact *contact, const struct ib_roster *ends, unsigned far_methods);
/* The best for the first try; they then take turns. NULL for the empty set. */
const struct ib_method *ib_method_choose(unsigned methods, enum ib_transport transport, unsigned tries);

/* How one queue pair reaches its partner. */
struct ib_heading {
    struct ibv_ah_attr address;
    enum ibv_mtu mtu;
    uint32_t far_number, send_psn, receive_psn;
};

enum { IB_PSN_MASK = 0xffffff, IB_RETRIES = 7 /* The most; for a receiver that is not ready, it means for ever. */ };

/* Takes it from INIT to RTS. False with error_set. */
bool ib_queue_pair_join(const struct ib_attempt *attempt, unsigned index, const struct ib_heading *heading);
/* False with error_set. */
bool ib_queue_pair_modify(const struct ib_attempt *attempt, unsigned index, struct ibv_qp_attr *change, int mask);

/* ---- attempt.c ---- */

/* The goal hears of the outcome, perhaps before this returns. `*slot` has the attempt for as long as it lasts. */
void ib_attempt_begin(struct ib_contact *contact, struct ib_goal *goal, const struct ib_roster *ends,
                      const struct ib_method *method, struct ib_attempt **slot);
/* NULL if it has ended. */
struct ib_attempt *ib_attempt_find(const struct ib_contact *contact, uint64_t id);
/* Of a request, an answer or an end. */
void ib_attempts_hear(struct ib_contact *contact, const struct ib_note *note);
/* Its goal no longer wants it, and hears no more. */
void ib_attempt_abandon(struct ib_attempt *attempt);
/* Without a word to anyone. */
void ib_attempts_drop(struct ib_contact *contact);
/* "connecting by rdmacm" */
struct ib_text ib_attempt_show(const struct ib_attempt *attempt);

/* For methods. */
int64_t ib_phase_limit(const struct ib_attempt *attempt);
void ib_attempt_enter(struct ib_attempt *attempt, enum ib_phase phase);
void ib_attempt_greet(struct ib_attempt *attempt);
/* It is gone on return. Not for one that is up. */
void ib_attempt_fail(struct ib_attempt *attempt, const char *cause);
/* The other end has turned it down. It fails with this literal, unless the peer's note soon brings the real cause. */
void ib_attempt_rebuffed(struct ib_attempt *attempt, const char *cause);
