/* What the workloads are made of: a stream with buffers of its own, checked messages, and timed batches of them. */
#pragma once

#include "bench/trial.h"

#include <stdalign.h>
#include <stdint.h>
#include <string.h>

#define WARM_UP_SECONDS 0.1
#define MEASURE_SECONDS 0.4

enum { TAG_DATA, TAG_AGREE, TAG_BULK, TAG_FIRST_FREE };

/* One thread's alone, and aligned so that it shares no cache line with another's. */
struct flow {
    alignas(128) link_stream_t *stream;
    int rank, ranks;
    int leader; /* The number by which the others reach rank 0: 0, unless they are its clients. */
    size_t bytes;
    int depth; /* How many messages can be in flight, each with a buffer and a request. */
    char *buffers;
    link_request_t *requests;
    int64_t stamps; /* The last number given to a message. */

    int64_t batches; /* These three describe the latest flow_run. */
    double start, end;
};

typedef void batch_fn(struct flow *flow);

/* Page-aligned and already touched. Never NULL. */
void *allocate_filled(size_t size, int fill);

struct flow flow_open(struct trial *trial, int depth);
/* On another runtime than the trial's, with the ranks in the same parts. */
struct flow flow_open_on(const struct trial *trial, struct link *link, int depth);
void flow_close(struct flow *flow);

/* 64 messages, or fewer once their buffers would pass 4 MiB. */
int window_depth(size_t bytes);

/* Every rank returns rank 0's answer. */
int64_t flow_agree(struct flow *flow, int64_t answer);

/* An empty message from rank 1 to rank 0. */
void flow_acknowledge(struct flow *flow);

/* Repeats a batch until rank 0 says that the time is up. */
void flow_run(struct flow *flow, batch_fn *batch, double seconds);

/* After a warm-up. */
double flow_batches_per_second(struct flow *flow, batch_fn *batch);

/* Batches between ranks 0 and 1: a message there and back; `depth` messages there and an acknowledgement back. */
void round_trip_batch(struct flow *flow);
void window_batch(struct flow *flow);

/* Fails unless every buffer holds, behind its stamp, what rank 0 filled its own with. */
void flow_expect_bodies(const struct flow *flow);

static inline char *flow_buffer(const struct flow *flow, int index)
{
    return flow->buffers + (size_t)index * flow->bytes;
}

/* A message that is long enough opens with a number, which its receiver checks. */
static inline void flow_stamp(const struct flow *flow, int index, int64_t number)
{
    if (flow->bytes >= sizeof number) memcpy(flow_buffer(flow, index), &number, sizeof number);
}

static inline void flow_expect_stamp(const struct flow *flow, int index, int64_t number)
{
    if (flow->bytes >= sizeof number && memcmp(flow_buffer(flow, index), &number, sizeof number) != 0)
        bench_fail("message %jd is not the one that was sent", (intmax_t)number);
}

/* These move the first buffer. */
static inline void flow_send(struct flow *flow, int peer)
{
    link_send(flow->stream, peer, TAG_DATA, flow->buffers, flow->bytes);
}

static inline void flow_receive(struct flow *flow, int peer)
{
    link_receive(flow->stream, peer, TAG_DATA, flow->buffers, flow->bytes);
}

static inline void flow_post_send(struct flow *flow, int index, int peer, int tag)
{
    link_post_send(flow->stream, peer, tag, flow_buffer(flow, index), flow->bytes, &flow->requests[index]);
}

static inline void flow_post_receive(struct flow *flow, int index, int peer, int tag)
{
    link_post_receive(flow->stream, peer, tag, flow_buffer(flow, index), flow->bytes, &flow->requests[index]);
}
