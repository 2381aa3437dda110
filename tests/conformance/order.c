/* Order holds per peer and lane, whatever paths the messages take. */
#include "conformance/groups.h"

static struct series stream(const struct role *role, unsigned lane, weir_priority_t priority, size_t count)
{
    return (struct series){.lane = role_lane(role, lane, priority),
                           .peer = role->peer,
                           .count = count,
                           .length = mixed_length,
                           .seed = lane,
                           .has_one_tag = true};
}

static void small_and_large_messages_match_in_the_order_sent(struct role *role)
{
    for (unsigned lane = 0; lane < 2; lane++) {
        struct series series = stream(role, lane, lane ? WEIR_PRIORITY_LOW : WEIR_PRIORITY_HIGH, FITTED(2000));

        if (role->index == SENDER)
            series_send(&series);
        else
            series_receive(&series);
    }
}

static void receives_match_in_the_order_posted(struct role *role)
{
    struct series series = stream(role, 0, WEIR_PRIORITY_HIGH, FITTED(2000));

    if (role->index == RECEIVER) series_start_receives(&series);
    meet(role);
    if (role->index == SENDER)
        series_send(&series);
    else
        series_finish_receives(&series);
}

/* Each fresh lane crosses the threshold once, with the sender a different distance ahead of the receiver. */
static void order_holds_while_a_lane_moves_to_a_ring(struct role *role)
{
    uint64_t random = mix(role->index, 1);

    for (unsigned id = 0; id < 24; id++) {
        weir_lane_t *lane = role_lane(role, id, WEIR_PRIORITY_HIGH);

        meet(role);
        for (uint64_t i = 0; i < 150; i++) {
            if (id % 3 == (unsigned)role->index) spin_for((int64_t)random_magnitude(&random, 14));
            if (role->index == SENDER)
                send_pattern(lane, role->peer, 0, SMALL, i);
            else
                receive_pattern(lane, role->peer, 0, SMALL, i);
        }
    }
}

/* The busy lanes change over time, so that rings have reason to change hands. */
static void order_holds_with_more_busy_lanes_than_rings(struct role *role)
{
    enum { LANES = 9, BUSY = 5 };

    for (unsigned phase = 0; phase < 6; phase++) {
        for (uint64_t i = 0; i < FITTED(400) * BUSY; i++) {
            weir_lane_t *lane = role_lane(role, (2 * phase + i % BUSY) % LANES, WEIR_PRIORITY_HIGH);

            if (role->index == SENDER)
                send_pattern(lane, role->peer, 0, 8 + i % 300, mix(phase, i));
            else
                receive_pattern(lane, role->peer, 0, 8 + i % 300, mix(phase, i));
        }
    }
}

static void a_backlog_keeps_its_order_while_the_receiver_is_away(struct role *role)
{
    struct series series = stream(role, 0, WEIR_PRIORITY_HIGH, FITTED(6000));

    exchange_all_sizes(series.lane, role->peer, 1);
    meet(role);
    if (role->index == SENDER) series_start_sends(&series);
    meet_quietly(role);
    if (role->index == SENDER)
        series_finish_sends(&series);
    else
        series_receive(&series);
}

/* Role 0 hears the others, and tells them apart by tag, since on one rank they are all the same peer. */
static void each_of_several_senders_keeps_its_own_order(struct role *role)
{
    const size_t count = FITTED(600);
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    size_t heard[MAX_ROLES] = {0};

    if (role->index != 0) {
        for (size_t i = 0; i < count; i++) send_pattern(lane, 0, role->index, mixed_length(i), mix(role->index, i));
        return;
    }
    for (size_t i = 0; i < count * (role->count - 1); i++) {
        struct operation *receive = start_receive(lane, WEIR_ANY_PEER, WEIR_ANY_TAG, 48 * KIB);
        weir_result_t result;

        CHECK_OK(weir_wait(&receive->request, PATIENCE, &result));
        CHECK(result.tag > 0 && result.tag < (uint64_t)role->count);
        size_t index = heard[result.tag]++;
        finish_receive(receive, role_rank_of(role, (int)result.tag), result.tag, mixed_length(index),
                       mix(result.tag, index));
    }
}

struct relay {
    const struct role *role;
    weir_lane_t *lane;
    atomic_uint turn, runners;
};

enum { RELAY_RUNNERS = 3, RELAY_LEG = 20, RELAY_LEGS = 30 };

static void *run_legs(void *argument)
{
    struct relay *relay = argument;

    for (unsigned leg = relay->runners++; leg < RELAY_LEGS; leg += RELAY_RUNNERS) {
        AWAIT(relay->turn == leg);
        for (uint64_t i = leg * RELAY_LEG; i < (leg + 1) * RELAY_LEG; i++) {
            if (relay->role->index == SENDER)
                send_pattern(relay->lane, relay->role->peer, 0, mixed_length(i), i);
            else
                receive_pattern(relay->lane, relay->role->peer, 0, mixed_length(i), i);
        }
        relay->turn++;
    }
    return NULL;
}

static void order_holds_while_a_lane_passes_from_thread_to_thread(struct role *role)
{
    struct relay relay = {.role = role, .lane = role_lane(role, 0, WEIR_PRIORITY_HIGH)};
    pthread_t threads[RELAY_RUNNERS];

    for (int i = 0; i < RELAY_RUNNERS; i++) threads[i] = thread_start(run_legs, &relay);
    for (int i = 0; i < RELAY_RUNNERS; i++) thread_join(threads[i]);
}

const struct scenario order_scenarios[] = {
    {SCENARIO(small_and_large_messages_match_in_the_order_sent)},
    {SCENARIO(receives_match_in_the_order_posted)},
    {SCENARIO(order_holds_while_a_lane_moves_to_a_ring)},
    {SCENARIO(order_holds_with_more_busy_lanes_than_rings), .settings = "WEIR_SM_RINGS=2 WEIR_RING_THRESHOLD=4"},
    {SCENARIO(a_backlog_keeps_its_order_while_the_receiver_is_away)},
    {SCENARIO(each_of_several_senders_keeps_its_own_order), .roles = 4},
    {SCENARIO(order_holds_while_a_lane_passes_from_thread_to_thread)},
    {0},
};
