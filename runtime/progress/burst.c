/* The delay before a burst is read, in nanoseconds for each message. */
#include "runtime/progress/burst.h"

#include "runtime/protocol/wire.h"

/* In sixteenths, so that it can fall slowly. It settles where one burst in five is read too early. */
enum { DELAY_SCALE = 16, DELAY_MAX = 16 * DELAY_SCALE, DELAY_RISE = 8, DELAY_FALL = 2 };
enum { CLOCK_READ_COST = 30, BURST_FETCH_MAX = 4096 };

void burst_gather(struct weir_lane *lane, size_t count, size_t length)
{
    int64_t delay = (int64_t)count * atomic_load_explicit(&lane->burst_delay, memory_order_relaxed) / DELAY_SCALE;
    if (delay > CLOCK_READ_COST)
        for (int64_t end = clock_now() + delay; clock_now() < end;) cpu_relax();

    size_t size = smaller(count * round_up(RING_HEADER + EAGER_HEADER + length, RING_UNIT), BURST_FETCH_MAX);
    for (unsigned index = 0; index < lane->weir->rail_count; index++) {
        const struct rail *rail = lane->weir->rails[index];
        for (uint64_t rings = lane_rings(lane, rail); rings; rings &= rings - 1) {
            const struct ring_reader *reader = &leased_inlet(&rail->rings[__builtin_ctzll(rings)])->reader;
            if (ring_is_ready(reader)) ring_fetch(reader, size);
        }
    }
}

void burst_learn(struct weir_lane *lane, bool was_whole)
{
    int delay = atomic_load_explicit(&lane->burst_delay, memory_order_relaxed) + (was_whole ? -DELAY_FALL : DELAY_RISE);
    if (delay >= 0 && delay <= DELAY_MAX) atomic_store_explicit(&lane->burst_delay, delay, memory_order_relaxed);
}
