/* Keeps messages in flight while something goes wrong. */
#include "support/streams.h"

#include "support/pattern.h"
#include "support/series.h"

enum { IN_FLIGHT = 64, BOARD_END = BOARD_SIZE - 1 };
#define BEFORE (is_emulated ? 80U : 500U)
#define AFTER (is_emulated ? 140U : 1000U)

struct saboteur {
    const struct role *role;
    void (*mishap)(const struct role *role);
    atomic_bool is_done;
};

static void *sabotage(void *argument)
{
    struct saboteur *saboteur = argument;

    saboteur->mishap(saboteur->role);
    saboteur->is_done = true;
    return NULL;
}

struct step {
    struct operation *send, *receive;
};

static size_t length_at(size_t number)
{
    return number % 101 == 7 ? LARGE : mixed_length(number);
}

/* All have one tag, so a message that is lost, doubled or out of order meets a receive that expects another. */
static struct step start_step(const struct role *role, size_t number)
{
    weir_lane_t *lane = high_or_low_lane(role, number);

    return (struct step){start_send(lane, role->peer, 1, length_at(number), mix((uint64_t)role->index, number)),
                         start_receive(lane, role->peer, 1, length_at(number))};
}

static void finish_step(const struct role *role, size_t number, struct step step)
{
    finish_receive(step.receive, role->peer, 1, length_at(number), mix((uint64_t)role->peer, number));
    finish_send(step.send);
}

static void check_next_messages_are_new(const struct role *role)
{
    for (unsigned id = 0; id < 2; id++) {
        weir_lane_t *lane = high_or_low_lane(role, id);

        send_pattern(lane, role->peer, 2, SMALL, id);
        finish_receive(start_receive(lane, role->peer, WEIR_ANY_TAG, SMALL), role->peer, 2, SMALL, id);
    }
}

/* Role 0 sets the end. The other role is never more than IN_FLIGHT ahead of it. */
void streams_run_through(const struct role *role, void (*mishap)(const struct role *role))
{
    struct saboteur saboteur = {.role = role, .mishap = mishap};
    struct step steps[IN_FLIGHT];
    _Atomic uint64_t *end = &role->board[BOARD_END];
    pthread_t thread = 0;
    size_t started = 0, finished = 0;

    if (role->index == 0) *end = 0;
    meet(role);
    while (!*end || started < *end) {
        if (started - finished == IN_FLIGHT) {
            finish_step(role, finished, steps[finished % IN_FLIGHT]);
            finished++;
        }
        steps[started % IN_FLIGHT] = start_step(role, started);
        if (++started == BEFORE && role->index == 0) thread = thread_start(sabotage, &saboteur);
        if (saboteur.is_done && !*end) *end = started + AFTER;
    }
    for (; finished < started; finished++) finish_step(role, finished, steps[finished % IN_FLIGHT]);
    if (role->index == 0) thread_join(thread);
    check_next_messages_are_new(role);
}
