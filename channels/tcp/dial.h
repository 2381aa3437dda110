/* Making contact: a dial races one attempt for each address that may lead to a runtime. */
#pragma once

#include "channels/tcp/peer.h"
#include "channels/tcp/wire.h"

/* The likeliest first. */
enum tcp_prospect {
    TCP_PROSPECT_STATED,
    TCP_PROSPECT_SAME_SUBNET,
    TCP_PROSPECT_ROUTED,
    TCP_PROSPECT_BEHIND_BRIDGE, /* Probably some container of this host. */
    TCP_PROSPECT_OWN_HOST,
    TCP_PROSPECT_LINK_LOCAL, /* It is tried on every link, and can be on one at most. */
};

enum tcp_attempt_state {
    TCP_ATTEMPT_WAITING,
    TCP_ATTEMPT_CALLING,
    TCP_ATTEMPT_SPENT,   /* It laid its path, or is not needed. */
    TCP_ATTEMPT_REFUSED, /* The host is there, and the process is not. */
    TCP_ATTEMPT_ASTRAY,  /* The address does not lead to that host, which says nothing of the process. */
    TCP_ATTEMPT_FAILED,
};

struct tcp_attempt {
    struct link link;
    struct tcp_dial *dial;
    struct tcp_address address;
    struct tcp_berth berth;
    enum tcp_prospect prospect;
    enum tcp_attempt_state state;
    int64_t not_before, pause; /* Between tries. */
    uint64_t path_id;
    bool has_claimed;
    struct tcp_outcall *calls[PIPE_ROLES];
    char note[112]; /* What the address last said. */
};

/* Only its own alarm ends it, so whatever it calls may call back into the carrier. */
struct tcp_dial {
    struct link link, peer_link;
    struct tcp *tcp;
    struct tcp_peer *peer; /* For a visit, NULL until somebody has answered. */
    struct visit *visit;   /* Until it has ended. The dial may go on, to lay further paths. */
    uint8_t identity[TCP_IDENTITY_SIZE];
    bool is_identified; /* By a card or a proof. */
    bool has_card;
    bool is_here; /* By all signs it runs on this host. Otherwise loopback is a guess. */
    bool is_over;
    int reached; /* The peer's number once it has a path; negative until then. */
    int64_t deadline, next_start;
    struct link attempts; /* By prospect. */
    size_t attempt_count;
    struct alarm alarm;
};

void tcp_connect(struct carrier *carrier, int rank);
void tcp_visit(struct carrier *carrier, struct visit *visit);
/* Visits are told, and peers are not settled. */
void tcp_dials_close(struct tcp *tcp);

/* Has it look at its attempts soon, and start the next. */
void tcp_dial_wake(struct tcp_dial *dial);
void tcp_dial_bind(struct tcp_dial *dial, struct tcp_peer *peer);
void tcp_dial_succeed(struct tcp_dial *dial, int number);
/* The session is over. A visit that still waits begins again. */
void tcp_dial_lose_peer(struct tcp_dial *dial);

/* ---- candidates.c: each adds attempts to the dial ---- */

void tcp_candidates_of_rank(struct tcp_dial *dial, const struct tcp_directions *directions, enum nearness nearness);
void tcp_candidates_of_visit(struct tcp_dial *dial, const struct tcp_directions *directions);
/* Gives how many of them are this host's own; those are not tried. */
size_t tcp_candidates_add(struct tcp_dial *dial, const struct tcp_addresses *addresses);

/* ---- attempt.c ---- */

void tcp_attempt_start(struct tcp_attempt *attempt);
/* Hangs up its calls, and gives up the path that it was laying. It does not settle the peer. */
void tcp_attempt_stop(struct tcp_attempt *attempt, enum tcp_attempt_state state);
/* Whether it is calling, and no host has taken the call. */
bool tcp_attempt_is_unanswered(const struct tcp_attempt *attempt);
