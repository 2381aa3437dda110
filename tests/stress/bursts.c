/* Each thread goes through steps. In a step it sends a burst to its namesake on one rank and receives one from another,
 * with every kind of wildcard, short buffers, and cancels on both sides. What is canceled is posted again, so every
 * message must arrive exactly once. All waits are for ever, so that a lost wake-up shows as a hang. */
#include "stress/stress.h"

enum { BURST_MAX = 48 };

struct step {
    struct worker *worker;
    weir_lane_t *lane;
    unsigned first, count; /* Of the serials. */
    unsigned target, source;
    bool has_cancels, has_any_tag;
    size_t longest; /* Of the messages that come in. */
    struct operation *sends[BURST_MAX], *receives[BURST_MAX];
    bool has_arrived[BURST_MAX];
};

static uint64_t tag_in(const struct step *step, unsigned rank, unsigned slot)
{
    return tag_of((struct identity){rank, step->worker->index, step->first + slot});
}

static uint64_t roll(const struct step *step, uint64_t sides)
{
    return random_below(&step->worker->random, sides);
}

/* All ranks draw the same step. */
static struct step step_draw(struct worker *worker, unsigned first)
{
    uint64_t random = mix(plan.seed, mix(worker->index, first));
    unsigned shift = random_below(&random, plan.processes), count = 1 + random_below(&random, BURST_MAX);
    struct step step = {.worker = worker,
                        .lane = worker_lane(worker, worker->index),
                        .first = first,
                        .count = count < plan.messages - first ? count : plan.messages - first,
                        .target = (worker->rank + shift) % plan.processes,
                        .source = (worker->rank + plan.processes - shift) % plan.processes};

    step.has_cancels = plan.cancels && random_below(&random, 3) == 0;
    /* On a shared lane it would take another thread's messages; the pool workload does that. */
    step.has_any_tag = !plan.shares_lanes && random_below(&random, 3) == 0;
    for (unsigned slot = 0; slot < step.count; slot++) {
        size_t length = length_of(tag_in(&step, step.source, slot));

        if (length > step.longest) step.longest = length;
    }
    return step;
}

static bool cancel_succeeds(const struct step *step, struct operation *operation)
{
    if (!step->has_cancels || roll(step, 4) != 0) return false;
    spin_for((int64_t)random_magnitude(&step->worker->random, 15));
    CHECK_OK(weir_cancel(&operation->request));
    if (weir_wait(&operation->request, WEIR_FOREVER, NULL) != WEIR_ERR_CANCELED) return false;
    guard_fill(operation->data, operation->size);
    operation_free(operation);
    return true;
}

static void post_send(struct step *step, unsigned slot)
{
    uint64_t tag = tag_in(step, step->worker->rank, slot);

    do {
        step->sends[slot] = start_send(step->lane, (int)step->target, tag, length_of(tag), pattern_of(tag));
    } while (cancel_succeeds(step, step->sends[slot]));
}

static void post_receive(struct step *step, unsigned slot)
{
    uint64_t tag = tag_in(step, step->source, slot);
    size_t capacity = step->has_any_tag && step->has_cancels ? step->longest : length_of(tag);
    int peer = !step->has_any_tag && roll(step, 3) == 0 ? WEIR_ANY_PEER : (int)step->source;

    if (roll(step, 16) == 0) capacity = roll(step, capacity + 100);
    do {
        step->receives[slot] = start_receive(step->lane, peer, step->has_any_tag ? WEIR_ANY_TAG : tag, capacity);
    } while (cancel_succeeds(step, step->receives[slot]));
}

static void collect_receive(struct step *step, unsigned slot)
{
    weir_result_t result;

    while (weir_wait(&step->receives[slot]->request, WEIR_FOREVER, &result) == WEIR_ERR_ABORTED) {
        CHECK_THAT(step->has_cancels, "a receive was aborted, but nothing was canceled");
        operation_free(step->receives[slot]);
        post_receive(step, slot);
    }
    /* An aborted wildcard goes to the back of the queue, and shifts those behind it. */
    unsigned taken = step->has_any_tag && step->has_cancels ? identity_of(result.tag).serial - step->first : slot;
    CHECK_THAT(taken < step->count && !step->has_arrived[taken], "a message came twice, or out of its turn");
    step->has_arrived[taken] = true;

    uint64_t tag = tag_in(step, step->source, taken);
    finish_receive(step->receives[slot], (int)step->source, tag, length_of(tag), pattern_of(tag));
}

static void step_take(struct step *step)
{
    for (unsigned sent = 0, posted = 0, eagerness = roll(step, 5); sent < step->count || posted < step->count;) {
        if (posted == step->count || (sent < step->count && roll(step, 4) < eagerness))
            post_send(step, sent++);
        else
            post_receive(step, posted++);
    }
    /* Leaves the lane to the other threads, as a computing application would. */
    if (roll(step, 32) == 0) sleep_for((int64_t)random_magnitude(&step->worker->random, 21));
    for (unsigned slot = 0; slot < step->count; slot++) collect_receive(step, slot);
    for (unsigned slot = 0; slot < step->count; slot++) {
        CHECK_OK(weir_wait(&step->sends[slot]->request, WEIR_FOREVER, NULL));
        finish_send(step->sends[slot]);
    }
}

static void *take_steps(void *worker)
{
    for (unsigned first = 0; first < plan.messages;) {
        struct step step = step_draw(worker, first);

        step_take(&step);
        first += step.count;
    }
    return NULL;
}

void run_bursts(struct role *role)
{
    workers_run(role, plan.threads, take_steps, NULL);
}
