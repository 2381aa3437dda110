/* What the workloads are made of: a stream with buffers of its own, checked messages, and timed batches of them. */
#include "bench/flow.h"

#include "bench/timing.h"

#include <stdlib.h>

enum { PAGE = 4096, WINDOW_MESSAGES = 64, WINDOW_BYTES = 4 << 20 };

void *allocate_filled(size_t size, int fill)
{
    void *memory = aligned_alloc(PAGE, (size / PAGE + 1) * PAGE);
    if (!memory) bench_fail("no memory for %zu bytes of buffers", size);
    return memset(memory, fill, size);
}

static char fill_of(int rank)
{
    return (char)(1 + rank);
}

struct flow flow_open(struct trial *trial, int depth)
{
    return flow_open_on(trial, &trial->link, depth);
}

struct flow flow_open_on(const struct trial *trial, struct link *link, int depth)
{
    return (struct flow){
        .stream = link_open_stream(link),
        .rank = trial->link.rank,
        .ranks = trial->ranks,
        .bytes = trial->bytes,
        .depth = depth,
        .buffers = allocate_filled((size_t)depth * trial->bytes, fill_of(trial->link.rank)),
        .requests = allocate_filled((size_t)depth * sizeof(link_request_t), 0),
    };
}

void flow_close(struct flow *flow)
{
    free(flow->buffers);
    free(flow->requests);
}

int window_depth(size_t bytes)
{
    if (bytes <= WINDOW_BYTES / WINDOW_MESSAGES) return WINDOW_MESSAGES;
    return bytes < WINDOW_BYTES ? (int)(WINDOW_BYTES / bytes) : 1;
}

int64_t flow_agree(struct flow *flow, int64_t answer)
{
    if (flow->rank == 0)
        for (int peer = 1; peer < flow->ranks; peer++) link_send(flow->stream, peer, TAG_AGREE, &answer, sizeof answer);
    else
        link_receive(flow->stream, flow->leader, TAG_AGREE, &answer, sizeof answer);
    return answer;
}

void flow_acknowledge(struct flow *flow)
{
    if (flow->rank == 0)
        link_receive(flow->stream, 1, TAG_DATA, flow->buffers, 0);
    else
        link_send(flow->stream, flow->leader, TAG_DATA, flow->buffers, 0);
}

void flow_run(struct flow *flow, batch_fn *batch, double seconds)
{
    flow->start = seconds_now();
    flow->batches = 0;
    do {
        /* Agreeing ever more rarely costs next to nothing, and overshoots by a sixteenth at most. */
        for (int64_t goal = flow->batches + 1 + flow->batches / 16; flow->batches < goal; flow->batches++) batch(flow);
    } while (flow_agree(flow, seconds_now() - flow->start < seconds));
    flow->end = seconds_now();
}

double flow_batches_per_second(struct flow *flow, batch_fn *batch)
{
    flow_run(flow, batch, WARM_UP_SECONDS);
    flow_run(flow, batch, MEASURE_SECONDS);
    return (double)flow->batches / (flow->end - flow->start);
}

void round_trip_batch(struct flow *flow)
{
    int64_t there = ++flow->stamps, back = ++flow->stamps;
    if (flow->rank == 0) {
        flow_stamp(flow, 0, there);
        flow_send(flow, 1);
        flow_receive(flow, 1);
        flow_expect_stamp(flow, 0, back);
    } else {
        flow_receive(flow, flow->leader);
        flow_expect_stamp(flow, 0, there);
        flow_stamp(flow, 0, back);
        flow_send(flow, flow->leader);
    }
}

void window_batch(struct flow *flow)
{
    if (flow->rank == 0) {
        for (int i = 0; i < flow->depth; i++) {
            flow_stamp(flow, i, ++flow->stamps);
            flow_post_send(flow, i, 1, TAG_DATA);
        }
        link_wait_all(flow->requests, flow->depth);
    } else {
        for (int i = 0; i < flow->depth; i++) flow_post_receive(flow, i, flow->leader, TAG_DATA);
        link_wait_all(flow->requests, flow->depth);
        for (int i = 0; i < flow->depth; i++) flow_expect_stamp(flow, i, ++flow->stamps);
    }
    flow_acknowledge(flow);
}

void flow_expect_bodies(const struct flow *flow)
{
    for (int i = 0; i < flow->depth; i++) {
        const char *message = flow_buffer(flow, i);
        for (size_t at = sizeof flow->stamps; at < flow->bytes; at++)
            if (message[at] != fill_of(0)) bench_fail("byte %zu of a message did not arrive", at);
    }
}
