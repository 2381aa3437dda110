/* One connection during its handshake: the steps that the dialer and the acceptor share. */
#pragma once

#include "channels/tcp/tcp.h"
#include "channels/tcp/wire.h"

struct tcp_call {
    struct watch watch;
    struct tcp *tcp;
    size_t passed; /* Bytes of the transcript, in either direction. */
    uint8_t secret[PEER_SECRET_SIZE];
    struct tcp_transcript transcript;
};

/* It takes the socket even if it fails, with error_set. */
weir_status_t tcp_call_begin(struct tcp_call *call, struct tcp *tcp, int socket, void (*on_ready)(struct watch *watch));
/* Gives up the socket, or -1 if it has none. */
int tcp_call_release(struct tcp_call *call);
void tcp_call_hang_up(struct tcp_call *call);

/* These move the transcript on to `end`, a place within it, and never beyond. They fail with errno set: to EAGAIN if
 * more must arrive, and to ECONNRESET if the other side has hung up. */
bool tcp_call_hear(struct tcp_call *call, const void *end);
bool tcp_call_say(struct tcp_call *call, const void *end);

void tcp_call_greet(const struct tcp_call *call, struct tcp_greeting *greeting);
/* WEIR_ERR_INVALID if the other side is Weir, but of another protocol or byte order. */
weir_status_t tcp_preamble_check(const struct tcp_preamble *preamble);

/* False if the identity is no usable key. */
bool tcp_call_agree(struct tcp_call *call, const uint8_t *identity);
/* `proof` is a place within the transcript. */
void tcp_call_prove(const struct tcp_call *call, uint8_t *proof);
bool tcp_call_verify(const struct tcp_call *call, const uint8_t *proof);

struct tcp_terms tcp_terms_of(uint64_t session, const struct tcp_berth *berth);
/* A refusal, as the dialer would put it. */
const char *tcp_answer_text(unsigned answer);
