/* Sends and receives of patterned messages, in unaligned buffers between guard bytes. */
#pragma once

#include <weir.h>

#include <stdbool.h>

/* Lengths that travel at once, and that wait for their receive and take several slices. */
enum { SMALL = 24, LARGE = 300001 };

struct operation {
    weir_request_t request;
    unsigned char *data;
    size_t size; /* A send's length, a receive's capacity. */
    int peer;
    uint64_t tag;
    uint64_t seed; /* Of a send's pattern. */
};

struct operation *start_send(weir_lane_t *lane, int peer, uint64_t tag, size_t length, uint64_t seed);
struct operation *start_receive(weir_lane_t *lane, int peer, uint64_t tag, size_t capacity);

/* Waits for the operation's end, and fails the test if it does not come. */
weir_status_t operation_wait(struct operation *operation);

/* Makes progress once. */
bool operation_goes_on(struct operation *operation);

/* Cancels the operation, and waits for its end. */
weir_status_t operation_cancel(struct operation *operation);

/* Checks the guard bytes of an operation that is over, and frees it, so that a sanitizer sees any later touch. */
void operation_free(struct operation *operation);

/* These wait, check the status, the result and every byte of the buffer, and free the operation. A receive with too
 * little room for `length` must end truncated. */
void finish_send(struct operation *send);
void finish_receive(struct operation *receive, int peer, uint64_t tag, size_t length, uint64_t seed);

/* Waits, checks that the status is `expected`, and frees the operation. */
void finish_with(struct operation *operation, weir_status_t expected);

/* For an operation that nothing else can end. */
void finish_by_cancel(struct operation *operation);

/* The same checks around the blocking calls. */
void send_pattern(weir_lane_t *lane, int peer, uint64_t tag, size_t length, uint64_t seed);
void receive_pattern(weir_lane_t *lane, int peer, uint64_t tag, size_t length, uint64_t seed);

/* Both sides call it: a message of `length` goes each way, with a tag that is far from the small ones. */
void exchange(weir_lane_t *lane, int peer, uint64_t seed, size_t length);

/* Both sides call it: exchanges of small and large messages, enough of them to prove the pair busy. */
void exchange_all_sizes(weir_lane_t *lane, int peer, uint64_t seed);
