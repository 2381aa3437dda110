/* A link fails under numbered streams of small and large messages, on a high and a low lane, in both directions. */
#include "hosts/groups.h"

enum mishap { GOES_DOWN, DROPS_ALL, DROPS_ONE_WAY, RESETS, OTHER_DROPS_ALL };
enum { QUICK_LINK, OTHER_LINK, LINKS };
enum { IN_FLIGHT = 64, BEFORE = 500, AFTER = 1000, BOARD_END = 0 };

static int victim_of(const struct role *role)
{
    return role->variant == OTHER_DROPS_ALL ? OTHER_LINK : QUICK_LINK;
}

struct saboteur {
    const struct role *role;
    atomic_bool is_done;
};

/* On a thread of its own, so that the streams are at full speed when it strikes. */
static void *sabotage(void *argument)
{
    struct saboteur *saboteur = argument;
    int link = victim_of(saboteur->role);

    if (saboteur->role->variant == GOES_DOWN)
        link_cut(link);
    else if (saboteur->role->variant == DROPS_ONE_WAY)
        link_deafen(0, link); /* Host 1 gets messages that are never acknowledged, and so gets them again. */
    else if (saboteur->role->variant == RESETS)
        link_reset(0, link);
    else
        link_silence(link);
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

/* Role 0 sets the end once the link has failed. The other role is never more than IN_FLIGHT ahead of it. */
static void run_streams(const struct role *role)
{
    struct saboteur saboteur = {.role = role};
    struct step steps[IN_FLIGHT];
    _Atomic uint64_t *end = &role->board[BOARD_END];
    pthread_t thread = 0;
    size_t started = 0, finished = 0;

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
}

static void streams_outlive_a_link(struct role *role)
{
    pair_connect(role, LINKS, "WEIR_TCP_LATENCY=eth0=5us,eth1=50us");
    CHECK(path_by_link(role->weir, role->peer, QUICK_LINK).carries_small);
    meet(role);
    run_streams(role);

    /* Nothing is left over: the next message on each lane is a new one. */
    for (unsigned id = 0; id < 2; id++) {
        weir_lane_t *lane = high_or_low_lane(role, id);

        send_pattern(lane, role->peer, 2, SMALL, id);
        finish_receive(start_receive(lane, role->peer, WEIR_ANY_TAG, SMALL), role->peer, 2, SMALL, id);
    }
    CHECK(!path_by_link(role->weir, role->peer, victim_of(role)).is_up);
    CHECK(path_by_link(role->weir, role->peer, 1 - victim_of(role)).carries_small);
    check_peer(role->weir, role->peer, WEIR_OK, "failed: eth");
    /* A reset may be the first sign that the process has died, so it draws no warning. */
    if (role->variant != RESETS) CHECK(role_saw_warning(role, "the others take over"));
    CHECK_STATUS(weir_next_event(role->weir, 0, &(weir_event_t){0}), WEIR_ERR_TIMEOUT);
}

/* The send ends at once, so only the close is left to see the message across. */
static void a_close_delivers_what_was_sent_into_a_silent_link(struct role *role)
{
    weir_lane_t *lane = pair_connect(role, LINKS, "WEIR_TCP_LATENCY=eth0=5us,eth1=50us");

    if (role->index == RECEIVER) {
        receive_pattern(lane, SENDER, 1, SMALL, 1);
        return;
    }
    link_silence(QUICK_LINK);
    send_pattern(lane, RECEIVER, 1, SMALL, 1);
    CHECK_OK(role_close(role, PATIENCE));
}

static void a_message_passes_one_silent_connection(struct role *role)
{
    weir_lane_t *lane = pair_connect(role, LINKS, "WEIR_TCP_LATENCY=eth0=5us,eth1=50us");

    meet(role);
    if (role->index == RECEIVER) {
        receive_pattern(lane, SENDER, 1, 1000, 1);
        return;
    }
    link_deafen_to_lengths(RECEIVER, QUICK_LINK, 1000, 1500);
    send_pattern(lane, RECEIVER, 1, 1000, 1);
    AWAIT(!path_by_link(role->weir, RECEIVER, QUICK_LINK).is_up);
}

const struct scenario failover_scenarios[] = {
    {VARIANT(streams_outlive_their_link_going_down, streams_outlive_a_link, GOES_DOWN)},
    {VARIANT(streams_outlive_their_link_dropping_silently, streams_outlive_a_link, DROPS_ALL)},
    {VARIANT(streams_outlive_their_link_dropping_one_way, streams_outlive_a_link, DROPS_ONE_WAY)},
    {VARIANT(streams_outlive_a_firewall_resetting_their_link, streams_outlive_a_link, RESETS)},
    {VARIANT(streams_outlive_a_link_for_large_messages_dropping_silently, streams_outlive_a_link, OTHER_DROPS_ALL)},
    {ON_HOSTS(a_close_delivers_what_was_sent_into_a_silent_link)},
    {ON_HOSTS(a_message_passes_one_silent_connection)},
    {0},
};
