/* The handshake that opens every connection: a greeting, a claim and a verdict. Numbers are big-endian.
 * docs/network.md explains it. */
#pragma once

#include "channels/carrier.h"
#include "channels/tcp/card.h"

#define TCP_MAGIC "WEIR"
#define TCP_NO_RANK UINT32_MAX

enum { TCP_PROTOCOL = 1, TCP_NONCE_SIZE = 16, TCP_PROOF_SIZE = 32, TCP_FURTHER_MAX = 512 };

/* Beside the roles of pipes: the dialer only wants to know who listens here. */
enum { TCP_ROLE_INQUIRY = PIPE_ROLES };

enum tcp_answer {
    TCP_ANSWER_WELCOME,
    TCP_ANSWER_DUPLICATE, /* A path over one of these interfaces is up, or about to be. */
    TCP_ANSWER_LAPSED,    /* The session or the path is over; a new call may work. */
    TCP_ANSWER_WRONG_KEY, /* The only one that comes with no valid proof. */
    TCP_ANSWER_NOT_A_RANK,
    TCP_ANSWER_NO_CLIENTS,
    TCP_ANSWER_OTHER_USER,
    TCP_ANSWER_EXCLUDED,
    TCP_ANSWER_GIVEN_UP,
    TCP_ANSWER_FULL,
    TCP_ANSWER_MALFORMED,
};

/* Every version of the protocol begins like this, in both directions. */
struct __attribute__((packed)) tcp_preamble {
    char magic[4];
    uint16_t version;
    char byte_order; /* Of the host: 'L' or 'B'. */
    uint8_t has_key;
};

struct __attribute__((packed)) tcp_greeting {
    struct tcp_preamble preamble;
    uint8_t identity[TCP_IDENTITY_SIZE];
    uint8_t nonce[TCP_NONCE_SIZE];
};

/* What each side says of its own end. */
struct __attribute__((packed)) tcp_terms {
    uint64_t session; /* Higher each time that it begins afresh with the other side. */
    uint64_t bandwidth;
    uint32_t interface;
};

struct __attribute__((packed)) tcp_claim {
    struct tcp_greeting greeting;
    struct tcp_terms terms;
    uint64_t path;
    uint32_t rank;
    uint8_t role;
    uint8_t proof[TCP_PROOF_SIZE];
};

struct __attribute__((packed)) tcp_verdict {
    uint8_t answer;
    struct tcp_terms terms;
    uint16_t further_port, further_size;
    uint8_t tail[TCP_FURTHER_MAX + TCP_PROOF_SIZE]; /* Further addresses, and right after them the proof. */
};

/* All that passes, in order. A proof is a keyed hash of everything before it. */
struct __attribute__((packed)) tcp_transcript {
    struct tcp_greeting greeting;
    struct tcp_claim claim;
    struct tcp_verdict verdict;
};

static inline uint8_t *tcp_verdict_proof(struct tcp_verdict *verdict)
{
    return verdict->tail + be16toh(verdict->further_size);
}
