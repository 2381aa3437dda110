/* The scheduler's policy: two small pure functions of their state, with no threads and no clock.
 *
 * Turns. Each class has ticks on one timeline, as many in a period as its weight, evenly spaced. The next turn goes to
 * the next tick of a class that is ready. So between two turns of a class that stays ready, another class gets at most
 * ceil(its weight / this weight) turns, whatever the classes did before.
 *
 * Bytes. A balance says whether high or low is owed the next slice of a large message. */
#pragma once

#include "runtime/settings/settings.h"

enum poll_class { CLASS_EAGER, CLASS_HIGH, CLASS_LOW, CLASSES };

/* The latest tick that was taken, with its class in the low bits. Any value will do for a start. */
typedef uint64_t tick_t;

enum { TICK_CLASS_BITS = 2 };

static inline enum poll_class class_of_priority(weir_priority_t priority)
{
    return priority == WEIR_PRIORITY_HIGH ? CLASS_HIGH : CLASS_LOW;
}

static inline enum poll_class class_of_tick(tick_t tick)
{
    return (enum poll_class)(tick & ((1U << TICK_CLASS_BITS) - 1));
}

/* `ready` has a bit for each class, and is not 0. */
tick_t policy_next_tick(const struct ratio *ratio, tick_t latest, unsigned ready);

static inline weir_priority_t policy_owed(int64_t balance)
{
    return balance >= 0 ? WEIR_PRIORITY_HIGH : WEIR_PRIORITY_LOW;
}

/* The balance after `bytes` moved at `priority`. The other priority saves up at most `savings` bytes of the
 * lighter one, and what they are worth of the heavier. */
int64_t policy_charge(const struct ratio *ratio, int64_t balance, weir_priority_t priority, uint64_t bytes,
                      uint64_t savings);
