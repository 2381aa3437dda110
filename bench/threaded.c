/* Workloads in which each of COUNT threads is paired with one thread of the peer, on a stream of their own. */
#include "bench/flow.h"
#include "bench/workloads.h"

#include <math.h>
#include <pthread.h>

struct runner {
    struct flow flow;
    batch_fn *batch;
    pthread_barrier_t *warmed_up;
    pthread_t thread;
};

static void *run_batches(void *argument)
{
    struct runner *runner = argument;
    flow_run(&runner->flow, runner->batch, WARM_UP_SECONDS);
    pthread_barrier_wait(runner->warmed_up);
    flow_run(&runner->flow, runner->batch, MEASURE_SECONDS);
    return NULL;
}

static void run_in_threads(struct trial *trial, batch_fn *batch, struct runner *runners)
{
    pthread_barrier_t warmed_up;
    pthread_barrier_init(&warmed_up, NULL, (unsigned)trial->count);
    for (int i = 0; i < trial->count; i++)
        runners[i] = (struct runner){flow_open(trial, window_depth(trial->bytes)), batch, .warmed_up = &warmed_up};
    for (int i = 0; i < trial->count; i++) {
        int error = pthread_create(&runners[i].thread, NULL, run_batches, &runners[i]);
        if (error) bench_fail("cannot start a thread: %s", strerror(error));
    }
    for (int i = 0; i < trial->count; i++) pthread_join(runners[i].thread, NULL);
    pthread_barrier_destroy(&warmed_up);
}

/* Reports the threads' summed rate in millions, then the batches of the least served thread over the mean. */
static void measure_threaded(struct trial *trial, batch_fn *batch, int per_batch, const char *name, const char *unit)
{
    struct runner runners[TRIAL_MAX_THREADS];
    run_in_threads(trial, batch, runners);

    double total = 0, least = INFINITY, start = INFINITY, end = 0;
    for (int i = 0; i < trial->count; i++) {
        struct flow *flow = &runners[i].flow;
        total += (double)flow->batches;
        least = fmin(least, (double)flow->batches);
        start = fmin(start, flow->start);
        end = fmax(end, flow->end);
        flow_close(flow);
    }
    trial_report(trial, name, total * per_batch / (end - start) / 1e6, unit);
    trial_report(trial, "least-served", least * trial->count / total, "share");
}

void measure_threaded_rate(struct trial *trial)
{
    measure_threaded(trial, window_batch, window_depth(trial->bytes), "mt-rate", "Mmsg/s");
}

void measure_threaded_round_trips(struct trial *trial)
{
    measure_threaded(trial, round_trip_batch, 1, "mt-round-trips", "M/s");
}
