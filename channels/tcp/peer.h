/* The runtimes that this one has paths to, or is laying paths to. */
#pragma once

#include "channels/tcp/tcp.h"

/* One session with another runtime. A rank has only one, and its record lasts. Any other peer's record goes when its
 * session ends, so that it can begin afresh under a new number. */
struct tcp_peer {
    struct link link;
    struct tcp *tcp;
    uint8_t identity[TCP_IDENTITY_SIZE];
    int number; /* Negative until it is admitted. */
    uint64_t session, their_session;
    struct link paths; /* Up, or being laid. */
    struct link dials;
    unsigned paths_up;
    bool is_rank;
    bool is_known;   /* To the host, which must be told of its loss. */
    bool has_joined; /* A path has been up. */
    bool is_dropped, is_lost;
    weir_status_t status; /* With `reason`, what its loss would be put down to. */
    char *reason;
};

enum tcp_session {
    TCP_SESSION_CURRENT,
    TCP_SESSION_PAST,      /* The call was overtaken by a later session. */
    TCP_SESSION_RESTARTED, /* The peer had begun afresh, and is now lost. Its record may be gone. */
};

struct tcp_peer *tcp_peer_find(struct tcp *tcp, const uint8_t *identity);
/* These find the record or make it; NULL without memory. One that is left unused needs tcp_peer_settle. */
struct tcp_peer *tcp_peer_of_rank(struct tcp *tcp, int rank);
struct tcp_peer *tcp_peer_of_client(struct tcp *tcp, const uint8_t *identity);

bool tcp_is_rank(const struct tcp *tcp, int rank, const uint8_t *identity);
/* Negative if none of the job has this identity. */
int tcp_rank_of(const struct tcp *tcp, const uint8_t *identity);

/* For a session that the peer has proved. */
enum tcp_session tcp_peer_meet(struct tcp_peer *peer, uint64_t their_session);
/* Gives it a number, unless it has one. False if there is none left. */
bool tcp_peer_admit(struct tcp_peer *peer);

void tcp_peer_blame(struct tcp_peer *peer, weir_status_t status, const char *reason);
/* After a path or a dial has gone: ends the session if nothing is left to keep it. The record may then be gone. */
void tcp_peer_settle(struct tcp_peer *peer);

void tcp_drop(struct carrier *carrier, int number, const char *reason);
/* Gives up every path that is not up. */
void tcp_peers_withdraw(struct tcp *tcp);
/* Tells nobody. */
void tcp_peers_close(struct tcp *tcp);
