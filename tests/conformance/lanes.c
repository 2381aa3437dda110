/* Lanes are separate streams that either side opens when it likes. */
#include "conformance/groups.h"

static void messages_stay_on_their_lanes(struct role *role)
{
    static const unsigned ids[] = {0, 1, 63, 64, 255, 256, 257, 4096, 32768, WEIR_MAX_LANE};
    struct operation *sends[2 * COUNT_OF(ids)];

    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        unsigned id = ids[role->index == SENDER ? i : COUNT_OF(ids) - 1 - i];
        weir_lane_t *lane = role_lane(role, id, id % 2 ? WEIR_PRIORITY_LOW : WEIR_PRIORITY_HIGH);

        for (size_t large = 0; large < 2; large++) {
            size_t length = large ? 20000 : SMALL;

            if (role->index == SENDER)
                sends[2 * i + large] = start_send(lane, role->peer, 1, length, id);
            else
                finish_receive(start_receive(lane, WEIR_ANY_PEER, WEIR_ANY_TAG, length), role->peer, 1, length, id);
        }
    }
    for (size_t i = 0; role->index == SENDER && i < COUNT_OF(sends); i++) finish_send(sends[i]);
}

static void messages_wait_for_a_lane_that_is_opened_late(struct role *role)
{
    weir_lane_t *other = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    struct series series = {.peer = role->peer, .count = 100, .length = mixed_length, .has_one_tag = true};

    if (role->index == SENDER) {
        series.lane = role_lane(role, 900, WEIR_PRIORITY_HIGH);
        series_start_sends(&series);
        CHECK_OK(operation_wait(series.operations[0]));
    }
    meet(role);
    exchange_all_sizes(other, role->peer, 1);
    if (role->index == SENDER) {
        series_finish_sends(&series);
    } else {
        series.lane = role_lane(role, 900, WEIR_PRIORITY_LOW);
        series_receive(&series);
    }
}

static void the_two_sides_may_give_a_lane_different_priorities(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 3, role->index ? WEIR_PRIORITY_LOW : WEIR_PRIORITY_HIGH);
    struct series out = {.lane = lane, .peer = role->peer, .count = 400, .length = mixed_length, .has_one_tag = true};
    struct series in = out;

    out.seed = role->index;
    in.seed = role->peer;
    series_start_sends(&out);
    series_receive(&in);
    series_finish_sends(&out);
}

struct opener {
    const struct role *role;
    weir_priority_t priority;
    weir_lane_t *lanes[200];
};

static void *open_lanes(void *argument)
{
    struct opener *opener = argument;

    for (unsigned i = 0; i < COUNT_OF(opener->lanes); i++)
        opener->lanes[i] = role_lane(opener->role, i * 37, opener->priority);
    return NULL;
}

static void every_thread_that_opens_an_id_gets_the_same_lane(struct role *role)
{
    struct opener mine = {.role = role, .priority = WEIR_PRIORITY_HIGH};
    struct opener theirs = {.role = role, .priority = WEIR_PRIORITY_LOW};
    pthread_t thread = thread_start(open_lanes, &theirs);

    open_lanes(&mine);
    thread_join(thread);
    for (size_t i = 0; i < COUNT_OF(mine.lanes); i++) {
        CHECK(mine.lanes[i] == theirs.lanes[i]);
        CHECK(i == 0 || mine.lanes[i] != mine.lanes[i - 1]);
        exchange(mine.lanes[i], role->peer, i, SMALL);
    }
}

static void the_peer_status_names_the_channel_in_use(struct role *role)
{
    char text[512], stub[4];

    exchange(role_lane(role, 0, WEIR_PRIORITY_HIGH), role->peer, 1, SMALL);
    CHECK_OK(weir_peer_status(role->weir, role->peer, text, sizeof text));
    CHECK_CONTAINS(text, channel_name);
    CHECK_OK(weir_peer_status(role->weir, role->peer, NULL, 0));
    CHECK_OK(weir_peer_status(role->weir, role->peer, stub, sizeof stub));
    CHECK(strlen(stub) == sizeof stub - 1 && strncmp(stub, text, sizeof stub - 1) == 0);
}

const struct scenario lane_scenarios[] = {
    {SCENARIO(messages_stay_on_their_lanes)},
    {SCENARIO(messages_wait_for_a_lane_that_is_opened_late), .needs_ranks = true},
    {SCENARIO(the_two_sides_may_give_a_lane_different_priorities), .needs_ranks = true},
    {SCENARIO(every_thread_that_opens_an_id_gets_the_same_lane), .settings = "WEIR_LOG=error"},
    {SCENARIO(the_peer_status_names_the_channel_in_use)},
    {0},
};
