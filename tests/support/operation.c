/* Posts guarded operations and checks how they end. */
#include "support/operation.h"

#include "support/check.h"
#include "support/pattern.h"

#include <inttypes.h>
#include <stdlib.h>

enum { GUARD_SIZE = 64, SKEWS = 17 };

/* One block holds the operation, a guard, the data and another guard. All but the fields start as guard bytes, the
 * request included, which Weir must take uninitialised. */
static struct operation *operation_create(int peer, uint64_t tag, size_t size)
{
    static _Thread_local size_t created;
    size_t start = sizeof(struct operation) + GUARD_SIZE + created++ % SKEWS;
    struct operation *operation = malloc(start + size + GUARD_SIZE);

    CHECK(operation != NULL);
    guard_fill(operation, start + size + GUARD_SIZE);
    operation->data = (unsigned char *)operation + start;
    operation->size = size;
    operation->peer = peer;
    operation->tag = tag;
    return operation;
}

static struct operation *send_create(int peer, uint64_t tag, size_t length, uint64_t seed)
{
    struct operation *send = operation_create(peer, tag, length);

    send->seed = seed;
    pattern_fill(send->data, length, seed);
    return send;
}

void operation_free(struct operation *operation)
{
    CHECK_THAT(guard_is_intact(operation->data - GUARD_SIZE, GUARD_SIZE), "a write before a buffer of %zu bytes",
               operation->size);
    CHECK_THAT(guard_is_intact(operation->data + operation->size, GUARD_SIZE), "a write after a buffer of %zu bytes",
               operation->size);
    free(operation);
}

struct operation *start_send(weir_lane_t *lane, int peer, uint64_t tag, size_t length, uint64_t seed)
{
    struct operation *send = send_create(peer, tag, length, seed);

    CHECK_OK(weir_isend(lane, peer, tag, send->data, length, &send->request));
    return send;
}

struct operation *start_receive(weir_lane_t *lane, int peer, uint64_t tag, size_t capacity)
{
    struct operation *receive = operation_create(peer, tag, capacity);

    CHECK_OK(weir_irecv(lane, peer, tag, receive->data, capacity, &receive->request));
    return receive;
}

static void check_ending(const struct operation *operation, weir_status_t status, weir_status_t expected)
{
    CHECK_THAT(status == expected, "an operation with peer %d, tag %" PRIu64 " and %zu bytes gave \"%s\", not \"%s\"",
               operation->peer, operation->tag, operation->size, weir_strerror(status), weir_strerror(expected));
}

static void check_result(const weir_result_t *result, int peer, uint64_t tag, size_t length)
{
    CHECK_THAT(result->peer == peer && result->tag == tag && result->length == length,
               "got peer %d, tag %" PRIu64 " and %zu bytes, not peer %d, tag %" PRIu64 " and %zu bytes", result->peer,
               result->tag, result->length, peer, tag, length);
}

static void check_payload(const struct operation *receive, size_t length, uint64_t seed)
{
    size_t filled = length < receive->size ? length : receive->size;

    pattern_check(receive->data, filled, seed);
    CHECK_THAT(guard_is_intact(receive->data + filled, receive->size - filled), "a write past a message of %zu bytes",
               length);
}

weir_status_t operation_wait(struct operation *operation)
{
    weir_status_t status = weir_wait(&operation->request, PATIENCE, NULL);

    CHECK_THAT(status != WEIR_ERR_TIMEOUT, "an operation with peer %d, tag %" PRIu64 " and %zu bytes never ended",
               operation->peer, operation->tag, operation->size);
    return status;
}

bool operation_goes_on(struct operation *operation)
{
    return weir_wait(&operation->request, 0, NULL) == WEIR_ERR_TIMEOUT;
}

weir_status_t operation_cancel(struct operation *operation)
{
    CHECK_OK(weir_cancel(&operation->request));
    return operation_wait(operation);
}

void finish_send(struct operation *send)
{
    weir_result_t result;

    check_ending(send, weir_wait(&send->request, PATIENCE, &result), WEIR_OK);
    check_result(&result, send->peer, send->tag, send->size);
    pattern_check(send->data, send->size, send->seed);
    operation_free(send);
}

void finish_receive(struct operation *receive, int peer, uint64_t tag, size_t length, uint64_t seed)
{
    weir_result_t result;

    check_ending(receive, weir_wait(&receive->request, PATIENCE, &result),
                 length > receive->size ? WEIR_ERR_TRUNCATED : WEIR_OK);
    check_result(&result, peer, tag, length);
    check_payload(receive, length, seed);
    operation_free(receive);
}

void finish_with(struct operation *operation, weir_status_t expected)
{
    check_ending(operation, operation_wait(operation), expected);
    operation_free(operation);
}

void finish_by_cancel(struct operation *operation)
{
    check_ending(operation, operation_cancel(operation), WEIR_ERR_CANCELED);
    operation_free(operation);
}

void send_pattern(weir_lane_t *lane, int peer, uint64_t tag, size_t length, uint64_t seed)
{
    struct operation *send = send_create(peer, tag, length, seed);

    check_ending(send, weir_send(lane, peer, tag, send->data, length), WEIR_OK);
    operation_free(send);
}

void receive_pattern(weir_lane_t *lane, int peer, uint64_t tag, size_t length, uint64_t seed)
{
    struct operation *receive = operation_create(peer, tag, length);
    weir_result_t result;

    check_ending(receive, weir_recv(lane, peer, tag, receive->data, length, &result), WEIR_OK);
    check_result(&result, peer, tag, length);
    check_payload(receive, length, seed);
    operation_free(receive);
}

void exchange(weir_lane_t *lane, int peer, uint64_t seed, size_t length)
{
    /* Roles that share a rank may get their own messages and so drift apart. Equal tags must mean equal bytes. */
    uint64_t tag = mix(seed, length) / 2;
    struct operation *receive = start_receive(lane, peer, tag, length);

    finish_send(start_send(lane, peer, tag, length, tag));
    finish_receive(receive, peer, tag, length, tag);
}

void exchange_all_sizes(weir_lane_t *lane, int peer, uint64_t seed)
{
    for (size_t length = 0; length < 40; length++) exchange(lane, peer, seed, length);
    for (size_t length = 100; length < 2 * MIB; length = 5 * length + 1) exchange(lane, peer, seed, length);
}
