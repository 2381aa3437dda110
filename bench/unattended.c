/* Workloads that ask what happens while the program makes no calls: do transfers finish, and does waiting cost? */
#include "bench/flow.h"
#include "bench/timing.h"
#include "bench/workloads.h"

#define AWAY_SECONDS 0.05
#define IDLE_SECONDS 1.0

enum { OVERLAP_ROUNDS = 11 };

static double wait_left_after_absence(struct flow *flow, int round)
{
    flow_acknowledge(flow);
    flow_agree(flow, 0);
    if (flow->rank == 0) {
        flow_post_receive(flow, 0, 1, TAG_BULK);
    } else {
        flow_stamp(flow, 0, round);
        flow_post_send(flow, 0, 0, TAG_BULK);
    }
    sleep_for(AWAY_SECONDS);

    double start = seconds_now();
    link_wait_all(flow->requests, 1);
    double waited = seconds_now() - start;
    flow_expect_stamp(flow, 0, round);
    return waited;
}

void measure_overlap(struct trial *trial)
{
    struct flow flow = flow_open(trial, 1);
    double waits[OVERLAP_ROUNDS];
    for (int round = 0; round < OVERLAP_ROUNDS; round++) waits[round] = wait_left_after_absence(&flow, round);
    trial_report(trial, "overlap-wait", percentile(waits, OVERLAP_ROUNDS, 50) * 1e6, "us");
    flow_close(&flow);
}

void measure_idle(struct trial *trial)
{
    struct flow flow = flow_open(trial, 1);
    round_trip_batch(&flow);

    double start = seconds_now(), used_before = processor_seconds_used();
    if (flow.rank == 0) {
        flow_receive(&flow, 1);
    } else {
        sleep_for(IDLE_SECONDS);
        flow_send(&flow, 0);
    }
    trial_report(trial, "idle-cpu", 100 * (processor_seconds_used() - used_before) / (seconds_now() - start), "%");
    flow_close(&flow);
}
