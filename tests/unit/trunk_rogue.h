/* A server, and two clients that have passed the handshake. Tests write on the pipes of one, the rogue. */
#pragma once

#include "runtime/protocol/credit.h"
#include "runtime/protocol/wire.h"
#include "runtime/trunk/flow.h"
#include "runtime/trunk/network.h"
#include "unit.h"

#include <errno.h>
#include <stdio.h>

#define PATIENCE (10 * SECOND)

enum { LENGTH = 40000, GUARD = 4096, GUARD_BYTE = 0xa5, PAYLOAD_BYTE = 0x11 };
enum { TAG_PLAIN, TAG_LARGE };
/* The victim's numbers for its clients; theirs for it; the id of a trunk's first cargo. */
enum { ROGUE = 1, BYSTANDER = 2, VICTIM = 1, CARGO = 1 };

struct party {
    weir_t *weir;
    weir_lane_t *lane;
};

static struct party victim, rogue, bystander;
static unsigned char *memory; /* The victim's buffer of LENGTH, between two guards. */
static weir_request_t request;

#define assert_ok(call) assert_int_equal(call, WEIR_OK)

static inline struct party party_open(void)
{
    struct party party;
    weir_options_t *options;
    assert_ok(weir_options_create(&options));
    assert_ok(weir_options_set(options, "log", "none"));
    assert_ok(weir_options_set(options, "unexpected_limit", "0"));
    assert_ok(weir_options_set(options, "peer_timeout", "forever"));
    assert_ok(weir_open(options, &party.weir));
    weir_options_destroy(options);
    assert_ok(weir_lane_open(party.weir, 0, WEIR_PRIORITY_HIGH, &party.lane));
    return party;
}

static inline void expect_event(weir_t *weir, weir_event_kind_t kind, int peer)
{
    weir_event_t event;
    assert_ok(weir_next_event(weir, PATIENCE, &event));
    assert_int_equal(event.kind, kind);
    assert_int_equal(event.peer, peer);
}

static inline struct party client_open(const char *address, int number)
{
    struct party client = party_open();
    assert_ok(weir_connect(client.weir, address, PATIENCE, &(int){0}));
    expect_event(client.weir, WEIR_EVENT_JOINED, VICTIM);
    expect_event(victim.weir, WEIR_EVENT_JOINED, number);
    return client;
}

/* When it returns, the victim has dealt with all that the client sent before on its high flow. */
static inline void pass_message(struct party client, int number)
{
    weir_request_t receive;
    assert_ok(weir_irecv(victim.lane, number, TAG_PLAIN, NULL, 0, &receive));
    assert_ok(weir_send(client.lane, VICTIM, TAG_PLAIN, NULL, 0));
    assert_ok(weir_wait(&receive, PATIENCE, NULL));
}

static inline struct trunk *rogue_trunk(void)
{
    return network_trunk(rogue.weir->network, VICTIM);
}

/* The rogue reads nothing, so its runtime neither answers for it nor hangs up. */
static inline void scene_open(void)
{
    char address[32];
    int port;
    victim = party_open();
    assert_ok(weir_listen(victim.weir, "127.0.0.1:0", &port));
    snprintf(address, sizeof address, "127.0.0.1:%d", port);
    rogue = client_open(address, ROGUE);
    bystander = client_open(address, BYSTANDER);
    for (int priority = 0; priority < PRIORITIES; priority++)
        rogue_trunk()->strands[0]->ducts[priority].has_ended = true;
    pass_message(rogue, ROGUE); /* A flow opens with a RESUME, which would undo the frames written before it. */
    memory = malloc(GUARD + LENGTH + GUARD);
    assert_non_null(memory);
    memset(memory, GUARD_BYTE, GUARD + LENGTH + GUARD);
}

static inline void expect_bytes(const unsigned char *bytes, size_t size, unsigned char value)
{
    for (size_t at = 0; at < size; at++) assert_int_equal(bytes[at], value);
}

static inline void scene_close(void)
{
    pass_message(bystander, BYSTANDER);
    assert_int_equal(weir_next_event(victim.weir, 0, &(weir_event_t){0}), WEIR_ERR_TIMEOUT);
    weir_close(rogue.weir, 0);
    assert_ok(weir_close(bystander.weir, PATIENCE));
    weir_close(victim.weir, PATIENCE);
    expect_bytes(memory, GUARD, GUARD_BYTE);
    expect_bytes(memory + GUARD + LENGTH, GUARD, GUARD_BYTE);
    free(memory);
}

static inline void expect_rogue_lost(const char *why)
{
    char reason[512];
    expect_event(victim.weir, WEIR_EVENT_FAILED, ROGUE);
    assert_int_equal(weir_peer_status(victim.weir, ROGUE, reason, sizeof reason), WEIR_ERR_PEER_LOST);
    assert_contains(reason, why);
}

/* ---- What the rogue can do ---- */

struct writing {
    enum pipe_role role;
    struct iovec rest;
};

static inline weir_status_t write_on_event_thread(void *argument)
{
    struct writing *writing = argument;
    struct trunk *trunk = rogue_trunk();
    if (!trunk || !trunk->strands[0]->path) return WEIR_ERR_PEER_LOST;
    ssize_t sent = trunk->strands[0]->facts.ops->send(trunk->strands[0]->ducts[writing->role].pipe, &writing->rest, 1);
    if (sent < 0) return errno == EAGAIN ? WEIR_OK : WEIR_ERR_PEER_LOST;
    writing->rest = (struct iovec){(char *)writing->rest.iov_base + sent, writing->rest.iov_len - (size_t)sent};
    return WEIR_OK;
}

/* Straight onto a pipe, behind the back of its runtime. Once the victim has hung up, the rest is dropped. */
static inline void write_bytes(enum pipe_role role, const void *bytes, size_t size)
{
    struct writing writing = {role, {(void *)bytes, size}};
    int64_t deadline = clock_now() + PATIENCE;
    while (writing.rest.iov_len && event_call(rogue.weir, write_on_event_thread, &writing) == WEIR_OK)
        assert_true(clock_now() < deadline);
}

/* The body is `words`, and then zeros. */
static inline void write_frame(enum pipe_role role, uint8_t label, size_t size, const uint64_t words[5])
{
    static char frame[FRAME_HEADER + UINT16_MAX];
    frame_header_write(frame, label, label == SIGNAL_RESUME ? role : 0, size);
    memcpy(frame + FRAME_HEADER, words, 5 * sizeof *words);
    write_bytes(role, frame, FRAME_HEADER + size);
}

#define WORDS(...) ((const uint64_t[5]){__VA_ARGS__})

static inline void write_signal(enum pipe_role role, enum signal signal, uint64_t word)
{
    write_frame(role, (uint8_t)signal, sizeof word, WORDS(htole64(word)));
}

static inline void write_slice(uint64_t id, uint32_t epoch, uint64_t offset, uint32_t size, char mark)
{
    static char bytes[LENGTH + GUARD];
    struct slice_header header = {htole64(id), htole64(offset), htole32(size), htole32(epoch)};
    memset(bytes, PAYLOAD_BYTE, sizeof bytes);
    write_bytes(PIPE_BULK, &header, sizeof header);
    write_bytes(PIPE_BULK, bytes, smaller(size, sizeof bytes));
    write_bytes(PIPE_BULK, &mark, 1);
}

/* The victim is left waiting for the slices of CARGO, in epoch 1. */
static inline void begin_large_receive(uint64_t offered_length)
{
    assert_ok(weir_irecv(victim.lane, ROGUE, TAG_LARGE, memory + GUARD, LENGTH, &request));
    write_frame(PIPE_HIGH, LABEL_OFFER, sizeof(struct offer), WORDS(TAG_LARGE, offered_length, 0, CARGO, 1));
    pass_message(rogue, ROGUE);
}
