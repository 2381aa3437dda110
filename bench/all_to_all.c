/* Every rank exchanges messages of several sizes with every other; then the job's memory is measured. */
#include "bench/flow.h"
#include "bench/memory.h"
#include "bench/workloads.h"

#include <math.h>
#include <stdlib.h>

enum { SMALL_COUNT = 256, MEDIUM_BYTES = 4 << 10, MEDIUM_COUNT = 4, LARGE_BYTES = 256 << 10, LARGE_COUNT = 2 };
enum { MAX_IN_FLIGHT = 32 };

/* The same two buffers serve every peer, so that what grows with the job is the library's. */
struct exchange {
    struct flow flow;
    size_t capacity;
    unsigned char *outgoing, *incoming;
    int to, from;
};

/* A message is one number over and over, which differs with its sender, its receiver and its place among theirs. */
static uint64_t pattern_of(int sender, int receiver, int place)
{
    return (((uint64_t)sender << 40 | (uint64_t)receiver << 20 | (uint64_t)place) + 1) * UINT64_C(0x9e3779b97f4a7c15);
}

static void write_pattern(unsigned char *message, size_t size, uint64_t pattern)
{
    size_t whole = size - size % sizeof pattern;
    for (size_t at = 0; at < whole; at += sizeof pattern) memcpy(message + at, &pattern, sizeof pattern);
    memcpy(message + whole, &pattern, size - whole);
}

static bool holds_pattern(const unsigned char *message, size_t size, uint64_t pattern)
{
    size_t head = size < sizeof pattern ? size : sizeof pattern;
    return memcmp(message, &pattern, head) == 0 && memcmp(message + head, message, size - head) == 0;
}

static void exchange_window(const struct exchange *exchange, size_t size, int first_place, int count)
{
    link_stream_t *stream = exchange->flow.stream;
    int rank = exchange->flow.rank;
    link_request_t receives[MAX_IN_FLIGHT], sends[MAX_IN_FLIGHT];
    for (int i = 0; i < count; i++) {
        size_t offset = (size_t)i * size;
        write_pattern(exchange->outgoing + offset, size, pattern_of(rank, exchange->to, first_place + i));
        link_post_receive(stream, exchange->from, TAG_BULK, exchange->incoming + offset, size, &receives[i]);
        link_post_send(stream, exchange->to, TAG_BULK, exchange->outgoing + offset, size, &sends[i]);
    }
    link_wait_all(receives, count);
    link_wait_all(sends, count);
    for (int i = 0; i < count; i++) {
        uint64_t pattern = pattern_of(exchange->from, rank, first_place + i);
        if (!holds_pattern(exchange->incoming + (size_t)i * size, size, pattern))
            bench_fail("message %d from rank %d is not the one that was sent", first_place + i, exchange->from);
    }
}

static void exchange_messages(const struct exchange *exchange, size_t size, int first_place, int count)
{
    int window = size * MAX_IN_FLIGHT <= exchange->capacity ? MAX_IN_FLIGHT : (int)(exchange->capacity / size);
    for (int done = 0; done < count; done += window)
        exchange_window(exchange, size, first_place + done, count - done < window ? count - done : window);
}

static void wait_for_all_ranks(struct flow *flow)
{
    if (flow->rank == 0)
        for (int peer = 1; peer < flow->ranks; peer++) link_receive(flow->stream, peer, TAG_DATA, flow->buffers, 0);
    else
        link_send(flow->stream, 0, TAG_DATA, flow->buffers, 0);
    flow_agree(flow, 0);
}

static void report_memory(struct trial *trial, struct flow *flow)
{
    /* The proportional set size: this process's own pages, and its part of those that it shares. */
    double pss = memory_kib("Pss:") / 1024;
    if (flow->rank != 0) {
        link_send(flow->stream, 0, TAG_DATA, &pss, sizeof pss);
        return;
    }
    double largest = pss, total = pss;
    for (int peer = 1; peer < flow->ranks; peer++) {
        link_receive(flow->stream, peer, TAG_DATA, &pss, sizeof pss);
        largest = fmax(largest, pss);
        total += pss;
    }
    trial_report(trial, "pss-largest", largest, "MiB");
    trial_report(trial, "pss-mean", total / flow->ranks, "MiB");
}

void measure_all_to_all(struct trial *trial)
{
    size_t capacity = trial->bytes > LARGE_BYTES ? trial->bytes : LARGE_BYTES;
    struct exchange exchange = {
        .flow = flow_open(trial, 0),
        .capacity = capacity,
        .outgoing = allocate_filled(capacity, 0),
        .incoming = allocate_filled(capacity, 0),
    };
    for (int distance = 1; distance < trial->ranks; distance++) {
        exchange.to = (exchange.flow.rank + distance) % trial->ranks;
        exchange.from = (exchange.flow.rank + trial->ranks - distance) % trial->ranks;
        exchange_messages(&exchange, trial->bytes, 0, SMALL_COUNT);
        exchange_messages(&exchange, MEDIUM_BYTES, SMALL_COUNT, MEDIUM_COUNT);
        exchange_messages(&exchange, LARGE_BYTES, SMALL_COUNT + MEDIUM_COUNT, LARGE_COUNT);
    }

    /* A process's part of the shared pages is only right once all have touched them, and while none has left. */
    wait_for_all_ranks(&exchange.flow);
    report_memory(trial, &exchange.flow);
    flow_agree(&exchange.flow, 0);

    free(exchange.outgoing);
    free(exchange.incoming);
    flow_close(&exchange.flow);
}
