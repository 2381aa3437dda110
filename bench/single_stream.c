/* Workloads with one thread a process and one kind of message: latency, rate, bandwidth and ring. */
#include "bench/flow.h"
#include "bench/workloads.h"

void measure_latency(struct trial *trial)
{
    struct flow flow = flow_open(trial, 1);
    trial_report(trial, "latency", 0.5e6 / flow_batches_per_second(&flow, round_trip_batch), "us");
    flow_close(&flow);
}

static double messages_per_second(struct trial *trial)
{
    struct flow flow = flow_open(trial, window_depth(trial->bytes));
    double rate = flow_batches_per_second(&flow, window_batch) * flow.depth;
    flow_expect_bodies(&flow);
    flow_close(&flow);
    return rate;
}

void measure_rate(struct trial *trial)
{
    trial_report(trial, "rate", messages_per_second(trial) / 1e6, "Mmsg/s");
}

void measure_bandwidth(struct trial *trial)
{
    trial_report(trial, "bandwidth", messages_per_second(trial) * (double)trial->bytes / 1e9, "GB/s");
}

static void lap_batch(struct flow *flow)
{
    if (flow->rank != 0) flow_receive(flow, flow->rank - 1);
    flow_send(flow, (flow->rank + 1) % flow->ranks);
    if (flow->rank == 0) flow_receive(flow, flow->ranks - 1);
}

void measure_ring(struct trial *trial)
{
    struct flow flow = flow_open(trial, 1);
    trial_report(trial, "ring-hop", 1e6 / flow_batches_per_second(&flow, lap_batch) / flow.ranks, "us");
    flow_close(&flow);
}
