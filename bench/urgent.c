/* Small round trips on the same stream as large messages kept four deep. Both are measured: neither may starve. */
#include "bench/flow.h"
#include "bench/timing.h"
#include "bench/workloads.h"

#include <stdlib.h>

#define TRIP_INTERVAL_SECONDS 200e-6
#define URGENT_SECONDS (4 * MEASURE_SECONDS)

enum { BULK_DEPTH = 4, MAX_SAMPLES = 1 << 20 };

/* Large messages from rank 0 to rank 1. Each is replaced as soon as it has finished. */
struct bulk {
    struct flow flow;
    int64_t finished;
};

/* A ping carries this, or else it is the last, and says how many large messages there are in all. */
enum { MORE_TO_COME = 0 };

static void bulk_post(struct bulk *bulk, int index)
{
    if (bulk->flow.rank == 0)
        flow_post_send(&bulk->flow, index, 1, TAG_BULK);
    else
        flow_post_receive(&bulk->flow, index, 0, TAG_BULK);
}

static void bulk_poll(struct bulk *bulk)
{
    int oldest = (int)(bulk->finished % BULK_DEPTH);
    if (!link_is_done(&bulk->flow.requests[oldest])) return;
    bulk_post(bulk, oldest);
    bulk->finished++;
}

static void bulk_finish(struct bulk *bulk, int64_t total)
{
    for (; bulk->finished < total; bulk->finished++) {
        int oldest = (int)(bulk->finished % BULK_DEPTH);
        link_wait_all(&bulk->flow.requests[oldest], 1);
        if (bulk->finished + BULK_DEPTH < total) bulk_post(bulk, oldest);
    }
}

static void ping(struct bulk *bulk, int64_t total)
{
    link_send(bulk->flow.stream, 1 - bulk->flow.rank, TAG_DATA, &total, sizeof total);
}

static void make_trip(struct bulk *bulk)
{
    int64_t answer;
    link_request_t request;
    link_post_receive(bulk->flow.stream, 1, TAG_DATA, &answer, sizeof answer, &request);
    ping(bulk, MORE_TO_COME);
    while (!link_is_done(&request)) bulk_poll(bulk);
}

/* A trip's time counts from when it was due, and a slow one also counts for the trips that it held up. */
static size_t add_samples(double *samples, size_t count, double late)
{
    do {
        if (count == MAX_SAMPLES) bench_fail("a round trip stalled for minutes");
        samples[count++] = late;
        late -= TRIP_INTERVAL_SECONDS;
    } while (late > 0);
    return count;
}

/* Both roles return the number of large messages in all. */
static int64_t time_trips(struct trial *trial, struct bulk *bulk, double *samples)
{
    size_t sample_count = 0;
    double start = seconds_now(), due = start;
    do {
        while (seconds_now() < due) bulk_poll(bulk);
        make_trip(bulk);
        sample_count = add_samples(samples, sample_count, seconds_now() - due);
        due = seconds_now() + TRIP_INTERVAL_SECONDS;
    } while (due - start < URGENT_SECONDS);
    double bytes_per_second = (double)bulk->finished * (double)trial->bytes / (seconds_now() - start);

    /* Rank 1 may have posted more than this rank has, so both go on to a total safely beyond that. */
    int64_t total = bulk->finished + INT64_C(3) * BULK_DEPTH;
    ping(bulk, total);

    trial_report(trial, "urgent-p50", percentile(samples, sample_count, 50) * 1e6, "us");
    trial_report(trial, "urgent-p99", percentile(samples, sample_count, 99) * 1e6, "us");
    trial_report(trial, "urgent-bulk", bytes_per_second / 1e9, "GB/s");
    return total;
}

static int64_t answer_trips(struct bulk *bulk)
{
    for (;;) {
        int64_t total;
        link_request_t request;
        link_post_receive(bulk->flow.stream, 0, TAG_DATA, &total, sizeof total, &request);
        while (!link_is_done(&request)) bulk_poll(bulk);
        if (total != MORE_TO_COME) return total;
        ping(bulk, MORE_TO_COME);
    }
}

void measure_urgent(struct trial *trial)
{
    double *samples = allocate_filled(MAX_SAMPLES * sizeof *samples, 0);
    struct bulk bulk = {.flow = flow_open(trial, BULK_DEPTH)};
    round_trip_batch(&bulk.flow);

    for (int i = 0; i < BULK_DEPTH; i++) bulk_post(&bulk, i);
    bulk_finish(&bulk, bulk.flow.rank == 0 ? time_trips(trial, &bulk, samples) : answer_trips(&bulk));

    flow_expect_bodies(&bulk.flow);
    flow_close(&bulk.flow);
    free(samples);
}
