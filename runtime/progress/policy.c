/* The arithmetic of the policy. */
#include "runtime/progress/policy.h"

#include "runtime/base/memory.h"

tick_t policy_next_tick(const struct ratio *ratio, tick_t latest, unsigned ready)
{
    const unsigned *weights = ratio->weights;
    uint64_t period = (uint64_t)weights[CLASS_EAGER] * weights[CLASS_HIGH] * weights[CLASS_LOW];
    uint64_t now = (latest >> TICK_CLASS_BITS) % period;
    tick_t next = UINT64_MAX;
    for (enum poll_class each = 0; each < CLASSES; each++) {
        if (!(ready >> each & 1)) continue;
        uint64_t stride = period / weights[each], earliest = each > class_of_tick(latest) ? now : now + 1;
        next = smaller(next, (earliest + stride - 1) / stride * stride << TICK_CLASS_BITS | each);
    }
    return next;
}

int64_t policy_charge(const struct ratio *ratio, int64_t balance, weir_priority_t priority, uint64_t bytes,
                      uint64_t savings)
{
    /* A byte costs the other priority's weight. Seen from the mover, the balance falls. */
    bool is_high = priority == WEIR_PRIORITY_HIGH;
    int64_t own = ratio->weights[is_high ? CLASS_HIGH : CLASS_LOW];
    int64_t other = ratio->weights[is_high ? CLASS_LOW : CLASS_HIGH];
    int64_t before = is_high ? balance : -balance, after = before - (int64_t)bytes * other;
    int64_t floor = -(int64_t)savings * (own > other ? own : other);
    if (after < floor) after = before < floor ? before : floor;
    return is_high ? after : -after;
}
