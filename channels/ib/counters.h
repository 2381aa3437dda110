/* What the ib channel has done. docs/rdma.md explains each. */
#pragma once

#include "channels/path.h"

#include <stdatomic.h>
#include <stdint.h>

/* clang-format off */
#define IB_COUNTERS(COUNTER) \
    COUNTER(work_requests) COUNTER(signalled) COUNTER(inlined) COUNTER(sends) COUNTER(ring_writes) COUNTER(reads) \
    COUNTER(bytes_copied) COUNTER(bytes_read) COUNTER(credit_messages) COUNTER(credit_waits) \
    COUNTER(own_receives) COUNTER(shared_receives) COUNTER(low_water_events) COUNTER(rings_opened) \
    COUNTER(rings_closed) COUNTER(wakeups) COUNTER(registrations) COUNTER(registrations_refused) \
    COUNTER(pool_bytes) COUNTER(queue_pairs) COUNTER(paths_by_oob) COUNTER(paths_by_rdmacm) COUNTER(paths_failed) \
    COUNTER(connect_retries)
/* clang-format on */

#define IB_COUNTER_FIELD(name) _Atomic uint64_t name;

struct ib_tally {
    CACHE_ALIGNED struct {
        IB_COUNTERS(IB_COUNTER_FIELD)
    };
};

/* Pipes of different lanes count apart, so that they share no line. */
struct ib_counters {
    struct ib_tally common, of_pipes[PIPES_MAX];
};

static inline void ib_count(_Atomic uint64_t *counter, uint64_t amount)
{
    atomic_fetch_add_explicit(counter, amount, memory_order_relaxed);
}
