/* Each rank has producers that send to ranks at random, and as many consumers that take whatever comes, all with
 * blocking calls. Every message must be taken exactly once, and no consumer may see a producer's serials go back. */
#include "stress/stress.h"

struct ledger {
    _Atomic int64_t unclaimed[MAX_WORKERS]; /* For each lane: messages that no consumer has yet set out to receive. */
    atomic_bool *is_taken;                  /* For each message of the job. */
    size_t longest;
};

static unsigned target_of(uint64_t tag)
{
    return mix(pattern_of(tag), 1) % plan.processes;
}

static size_t producer_of(struct identity identity)
{
    return (size_t)identity.rank * plan.threads + identity.thread;
}

static void produce(struct worker *worker)
{
    weir_lane_t *lane = worker_lane(worker, worker->index);

    for (unsigned serial = 0; serial < plan.messages; serial++) {
        uint64_t tag = tag_of((struct identity){worker->rank, worker->index, serial});

        send_pattern(lane, (int)target_of(tag), tag, length_of(tag), pattern_of(tag));
    }
}

/* The ledger is relaxed, so that it gives TSan no ordering that Weir did not make. */
static void consume(struct worker *worker, unsigned thread)
{
    struct ledger *ledger = worker->common;
    weir_lane_t *lane = worker_lane(worker, thread);
    unsigned *next_serials = allocate((size_t)plan.processes * plan.threads, sizeof *next_serials);
    char *buffer = allocate(ledger->longest + 1, 1);

    while (atomic_fetch_sub_explicit(&ledger->unclaimed[lane_of(thread)], 1, memory_order_relaxed) > 0) {
        weir_result_t result;

        CHECK_OK(weir_recv(lane, WEIR_ANY_PEER, WEIR_ANY_TAG, buffer + 1, ledger->longest, &result));
        struct identity from = identity_of(result.tag);
        CHECK(result.peer == (int)from.rank && target_of(result.tag) == worker->rank);
        CHECK_EQUAL(lane_of(from.thread), lane_of(thread));
        CHECK_EQUAL(result.length, length_of(result.tag));
        pattern_check(buffer + 1, result.length, pattern_of(result.tag));

        atomic_bool *is_taken = &ledger->is_taken[producer_of(from) * plan.messages + from.serial];
        CHECK_THAT(!atomic_exchange_explicit(is_taken, true, memory_order_relaxed), "a message came twice");
        CHECK_THAT(from.serial >= next_serials[producer_of(from)], "a message overtook an earlier one");
        next_serials[producer_of(from)] = from.serial + 1;
    }
    free(buffer);
    free(next_serials);
}

static void *produce_or_consume(void *argument)
{
    struct worker *worker = argument;

    if (worker->index < plan.threads)
        produce(worker);
    else
        consume(worker, worker->index - plan.threads);
    return NULL;
}

void run_pool(struct role *role)
{
    size_t total = (size_t)plan.processes * plan.threads * plan.messages;
    struct ledger ledger = {.is_taken = allocate(total, sizeof(atomic_bool)), .longest = (size_t)1 << plan.size_bits};

    for (size_t i = 0; i < total; i++) {
        size_t producer = i / plan.messages;
        struct identity identity = {producer / plan.threads, producer % plan.threads, i % plan.messages};

        if (target_of(tag_of(identity)) == (unsigned)role->index) ledger.unclaimed[lane_of(identity.thread)]++;
    }
    workers_run(role, 2 * plan.threads, produce_or_consume, &ledger);
    free(ledger.is_taken);
}
