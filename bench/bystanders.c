/* Workloads that ask what peers cost while they say nothing. Each times a runtime that has some against its twin. */
#include "bench/flow.h"
#include "bench/memory.h"
#include "bench/timing.h"
#include "bench/workloads.h"

#include <stdlib.h>
#include <sys/resource.h>

#define TURN_SECONDS 0.01

enum { TURNS = 41 };
enum { DESCRIPTORS_PER_CLIENT = 10, DESCRIPTORS_BESIDES = 128 };

static double time_round_trip(struct flow *flow)
{
    flow_run(flow, round_trip_batch, TURN_SECONDS);
    return (flow->end - flow->start) / (double)flow->batches;
}

struct comparison {
    double trip, slowdown; /* Of the flow with bystanders. */
};

/* Short turns, each judged against its neighbour, because cores change their speed and distance as they run. */
static struct comparison compare_round_trips(struct flow *with, struct flow *without)
{
    double trips[TURNS], ratios[TURNS];
    flow_run(with, round_trip_batch, WARM_UP_SECONDS);
    flow_run(without, round_trip_batch, WARM_UP_SECONDS);
    for (int turn = 0; turn < TURNS; turn++) {
        trips[turn] = time_round_trip(with);
        ratios[turn] = trips[turn] / time_round_trip(without);
    }
    return (struct comparison){percentile(trips, TURNS, 50), percentile(ratios, TURNS, 50)};
}

/* Then a port on loopback also means the same to both. */
static void expect_shared_memory(struct trial *trial, struct flow *flow)
{
    round_trip_batch(flow);
    if (!link_shares_memory(&trial->link, 1 - flow->rank)) bench_fail("ranks 0 and 1 must share memory for this");
}

static int gather_alone(void *context, const void *mine, void *all, size_t size)
{
    (void)context;
    memcpy(all, mine, size);
    return 0;
}

static struct link open_outside_job(void)
{
    return link_open_group(0, 1, gather_alone, NULL);
}

/* ---- A client that says one thing, gets its answer, and goes quiet ---- */

struct bystander {
    struct link link;
    link_stream_t *stream;
    int server;
};

static struct bystander bystander_greet(int port)
{
    struct bystander bystander = {.link = open_outside_job()};
    bystander.stream = link_open_stream(&bystander.link);
    bystander.server = link_connect(&bystander.link, port);
    link_send(bystander.stream, bystander.server, TAG_FIRST_FREE, &(int64_t){0}, sizeof(int64_t));
    return bystander;
}

static void answer_bystander(link_stream_t *stream)
{
    int64_t word;
    int client = link_receive_any(stream, TAG_FIRST_FREE, &word, sizeof word);
    link_send(stream, client, TAG_FIRST_FREE, &word, sizeof word);
}

static void bystander_hear(const struct bystander *bystander)
{
    int64_t word;
    link_receive(bystander->stream, bystander->server, TAG_FIRST_FREE, &word, sizeof word);
}

/* ---- idle-clients ---- */

/* A server in rank 0, and its active client in rank 1. That is the first to connect, so its number is 1 there too. */
struct service {
    struct flow flow;
    struct link link;
    int port;
};

static struct service service_open(struct trial *trial, struct flow *job)
{
    struct service service = {.link = open_outside_job()};
    service.flow = flow_open_on(trial, &service.link, 1);
    service.port = (int)flow_agree(job, job->rank == 0 ? link_listen(&service.link) : 0);
    if (job->rank == 1) service.flow.leader = link_connect(&service.link, service.port);
    flow_acknowledge(job);
    round_trip_batch(&service.flow);
    return service;
}

static void service_close(struct service *service)
{
    flow_close(&service->flow);
    link_close(&service->link);
}

static void allow_descriptors_for(int clients)
{
    rlim_t needed = (rlim_t)clients * DESCRIPTORS_PER_CLIENT + DESCRIPTORS_BESIDES;
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    if (limit.rlim_max < needed || setrlimit(RLIMIT_NOFILE, &limit) != 0)
        bench_fail("%d clients need %ju descriptors, and `ulimit -Hn` allows %ju", clients, (uintmax_t)needed,
                   (uintmax_t)limit.rlim_max);
}

void measure_idle_clients(struct trial *trial)
{
    allow_descriptors_for(trial->count);
    struct flow job = flow_open(trial, 1);
    expect_shared_memory(trial, &job);
    struct service crowded = service_open(trial, &job), empty = service_open(trial, &job);
    struct bystander *crowd = allocate_filled((size_t)trial->count * sizeof *crowd, 0);

    double memory_before = memory_kib("Anonymous:");
    flow_agree(&job, 0);
    for (int i = 0; i < trial->count; i++) {
        if (job.rank == 0) {
            answer_bystander(crowded.flow.stream);
        } else {
            crowd[i] = bystander_greet(crowded.port);
            bystander_hear(&crowd[i]);
        }
    }
    struct comparison comparison = compare_round_trips(&crowded.flow, &empty.flow);
    trial_report(trial, "client-memory", (memory_kib("Anonymous:") - memory_before) / trial->count, "KiB");
    trial_report(trial, "crowded-trip", comparison.trip * 1e6, "us");
    trial_report(trial, "slowdown", comparison.slowdown, "times");

    flow_agree(&job, 0); /* No client leaves before the memory is read. */
    for (int i = 0; job.rank == 1 && i < trial->count; i++) link_close(&crowd[i].link);
    free(crowd);
    service_close(&crowded);
    service_close(&empty);
    flow_close(&job);
}

/* ---- quiet-peer ---- */

/* Makes a job of ranks 0 and 1, which may be only part of the trial's. */
static int gather_pair(void *context, const void *mine, void *all, size_t size)
{
    struct flow *flow = context;
    int other = 1 - flow->rank;
    link_post_send(flow->stream, other, TAG_BULK, mine, size, flow->requests);
    link_receive(flow->stream, other, TAG_BULK, (char *)all + (size_t)other * size, size);
    link_wait_all(flow->requests, 1);
    memcpy((char *)all + (size_t)flow->rank * size, mine, size);
    return 0;
}

void measure_quiet_peer(struct trial *trial)
{
    struct flow with = flow_open(trial, 1);
    expect_shared_memory(trial, &with);
    struct link twin = link_open_group(with.rank, 2, gather_pair, &with);
    struct flow without = flow_open_on(trial, &twin, 1);
    struct bystander bystander = bystander_greet(link_listen(&trial->link));
    answer_bystander(with.stream);
    bystander_hear(&bystander);

    struct comparison comparison = compare_round_trips(&with, &without);
    trial_report(trial, "latency", comparison.trip * 0.5e6, "us");
    trial_report(trial, "slowdown", comparison.slowdown, "times");

    link_close(&bystander.link);
    flow_close(&with);
    flow_close(&without);
    link_close(&twin);
}
