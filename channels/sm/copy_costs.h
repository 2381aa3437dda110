/* Which way of sending a slice is cheaper. That depends on the processor, on how far apart the two cores are and on
 * the message's size, and changes as threads move. So the sender measures both, and now and then tries the dearer. */
#pragma once

#include "channels/sm/sm.h"

enum { COST_TRIAL_PERIOD = 2048, COST_TRIAL_START = 64, COST_TRIAL_SLICES = 40 };

/* Below 64 KiB, 1 MiB, 16 MiB, and the rest. */
static inline struct copy_costs *costs_for(struct sm_peer *peer, size_t length)
{
    unsigned band = 0;
    for (length >>= 16; length && band < COST_BANDS - 1; length >>= 4) band++;
    return &peer->costs[band];
}

static inline bool costs_favour_staging(struct copy_costs *costs)
{
    uint32_t slices = atomic_load_explicit(&costs->slices, memory_order_relaxed);
    atomic_store_explicit(&costs->slices, slices + 1, memory_order_relaxed);
    uint32_t stage = costs->stage, drain = costs->drain;
    bool is_cheaper = stage && drain && stage + drain < costs->attach;
    bool is_trial = (slices - COST_TRIAL_START) % COST_TRIAL_PERIOD < COST_TRIAL_SLICES;
    return is_cheaper != is_trial;
}
