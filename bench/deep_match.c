/* Workloads in which COUNT receives are posted, each with its own tag, and the messages come in the opposite order. */
#include "bench/flow.h"
#include "bench/workloads.h"

static void reversed_batch(struct flow *flow, int source)
{
    if (flow->rank == 0) {
        flow_acknowledge(flow);
        for (int i = flow->depth - 1; i >= 0; i--) {
            flow_stamp(flow, i, flow->stamps + i);
            flow_post_send(flow, i, 1, TAG_FIRST_FREE + i);
        }
    } else {
        for (int i = 0; i < flow->depth; i++) flow_post_receive(flow, i, source, TAG_FIRST_FREE + i);
        flow_acknowledge(flow);
    }
    link_wait_all(flow->requests, flow->depth);
    for (int i = 0; i < flow->depth; i++) flow_expect_stamp(flow, i, flow->stamps++);
}

static void named_source_batch(struct flow *flow)
{
    reversed_batch(flow, 0);
}

static void any_source_batch(struct flow *flow)
{
    reversed_batch(flow, LINK_ANY_PEER);
}

static void measure_matching(struct trial *trial, batch_fn *batch)
{
    struct flow flow = flow_open(trial, trial->count);
    trial_report(trial, "deep-match", flow_batches_per_second(&flow, batch) * flow.depth / 1e6, "Mmsg/s");
    flow_expect_bodies(&flow);
    flow_close(&flow);
}

void measure_deep_match(struct trial *trial)
{
    measure_matching(trial, named_source_batch);
}

void measure_deep_match_any(struct trial *trial)
{
    measure_matching(trial, any_source_batch);
}
