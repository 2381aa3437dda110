/* Moves a handshake's bytes, and makes and checks its proofs. */
#include "channels/tcp/call.h"

#include "channels/tcp/socket.h"
#include "runtime/base/error.h"
#include "runtime/base/local_socket.h"

#include <errno.h>
#include <sodium.h>

#define TCP_BYTE_ORDER (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? 'L' : 'B')

weir_status_t tcp_call_begin(struct tcp_call *call, struct tcp *tcp, int socket, void (*on_ready)(struct watch *watch))
{
    *call = (struct tcp_call){.watch = {socket, on_ready}, .tcp = tcp};
    weir_status_t status = tcp->runtime->watch(tcp->runtime, &call->watch);
    if (status == WEIR_OK) return WEIR_OK;
    local_close(socket);
    call->watch.fd = -1;
    return status;
}

int tcp_call_release(struct tcp_call *call)
{
    int socket = call->watch.fd;
    if (socket >= 0) call->tcp->runtime->unwatch(call->tcp->runtime, &call->watch);
    call->watch.fd = -1;
    return socket;
}

void tcp_call_hang_up(struct tcp_call *call)
{
    local_close(tcp_call_release(call));
    sodium_memzero(call->secret, sizeof call->secret);
}

static size_t tcp_call_offset(const struct tcp_call *call, const void *place)
{
    return (size_t)((const char *)place - (const char *)&call->transcript);
}

bool tcp_call_hear(struct tcp_call *call, const void *end)
{
    for (size_t wanted = tcp_call_offset(call, end); call->passed < wanted;) {
        ssize_t size = recv(call->watch.fd, (char *)&call->transcript + call->passed, wanted - call->passed, 0);
        if (size == 0) errno = ECONNRESET;
        if (size <= 0) return false;
        call->passed += (size_t)size;
    }
    return true;
}

/* The socket's buffer is empty and far larger, so only a kernel that is out of memory takes a part. */
bool tcp_call_say(struct tcp_call *call, const void *end)
{
    size_t size = tcp_call_offset(call, end) - call->passed;
    ssize_t sent = send(call->watch.fd, (char *)&call->transcript + call->passed, size, MSG_NOSIGNAL);
    call->passed += size;
    if (sent == (ssize_t)size) return true;
    if (sent >= 0 || errno == EAGAIN) errno = ENOBUFS;
    if (errno == EPIPE) errno = ECONNRESET;
    return false;
}

void tcp_call_greet(const struct tcp_call *call, struct tcp_greeting *greeting)
{
    greeting->preamble = (struct tcp_preamble){
        .version = htobe16(TCP_PROTOCOL), .byte_order = TCP_BYTE_ORDER, .has_key = tcp_has_key(call->tcp)};
    memcpy(greeting->preamble.magic, TCP_MAGIC, sizeof greeting->preamble.magic);
    memcpy(greeting->identity, call->tcp->identity, sizeof greeting->identity);
    randombytes_buf(greeting->nonce, sizeof greeting->nonce);
}

static const char *tcp_byte_order_name(char order)
{
    return order == 'L' ? "little-endian" : order == 'B' ? "big-endian" : "of no known byte order";
}

weir_status_t tcp_preamble_check(const struct tcp_preamble *preamble)
{
    if (memcmp(preamble->magic, TCP_MAGIC, sizeof preamble->magic) != 0)
        return error_set(WEIR_ERR_UNREACHABLE, "it does not speak Weir's protocol");
    if (be16toh(preamble->version) == TCP_PROTOCOL && preamble->byte_order == TCP_BYTE_ORDER) return WEIR_OK;
    return error_set(WEIR_ERR_INVALID, "it speaks protocol %u, %s, and this process protocol %d, %s",
                     be16toh(preamble->version), tcp_byte_order_name(preamble->byte_order), TCP_PROTOCOL,
                     tcp_byte_order_name(TCP_BYTE_ORDER));
}

bool tcp_call_agree(struct tcp_call *call, const uint8_t *identity)
{
    return tcp_secret_with(call->tcp, identity, call->secret);
}

static void tcp_call_hash(const struct tcp_call *call, const uint8_t *end, uint8_t *hash)
{
    crypto_generichash(hash, TCP_PROOF_SIZE, (const uint8_t *)&call->transcript, tcp_call_offset(call, end),
                       call->secret, sizeof call->secret);
}

void tcp_call_prove(const struct tcp_call *call, uint8_t *proof)
{
    tcp_call_hash(call, proof, proof);
}

bool tcp_call_verify(const struct tcp_call *call, const uint8_t *proof)
{
    uint8_t expected[TCP_PROOF_SIZE];
    tcp_call_hash(call, proof, expected);
    return crypto_verify_32(expected, proof) == 0;
}

struct tcp_terms tcp_terms_of(uint64_t session, const struct tcp_berth *berth)
{
    return (struct tcp_terms){htobe64(session), htobe64(berth->bandwidth), htobe32(berth->interface)};
}

const char *tcp_answer_text(unsigned answer)
{
    switch (answer) {
    case TCP_ANSWER_DUPLICATE: return "it was laying another path, which did not come up";
    case TCP_ANSWER_LAPSED: return "it had given up the call";
    case TCP_ANSWER_WRONG_KEY: return "WEIR_KEY differs between the two";
    case TCP_ANSWER_NOT_A_RANK: return "the two are not of one job";
    case TCP_ANSWER_NO_CLIENTS: return "that port admits no clients";
    case TCP_ANSWER_OTHER_USER: return "without WEIR_KEY, both must be the same user on one host";
    case TCP_ANSWER_EXCLUDED: return "its WEIR_TCP_INTERFACES or WEIR_TCP_EXCLUDE rules that address out";
    case TCP_ANSWER_GIVEN_UP: return "it has given up on this process";
    case TCP_ANSWER_FULL: return "it has no room for another peer or path";
    default: return "the handshake made no sense";
    }
}
