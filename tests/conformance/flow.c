/* A receiver holds a bounded amount for receives that it has not posted, and slows its senders past that. */
#include "conformance/groups.h"

#define FLOOR (64 * KIB) /* For each peer and lane, beyond WEIR_UNEXPECTED_LIMIT. */

static size_t four_kib(size_t index)
{
    (void)index;
    return 4 * KIB;
}

static void a_small_send_ends_without_its_receive(struct role *role)
{
    struct series series = {
        .lane = role_lane(role, 0, WEIR_PRIORITY_LOW), .peer = role->peer, .count = 8, .length = four_kib};

    if (role->index == SENDER) series_send(&series);
    meet(role);
    if (role->index == RECEIVER) series_receive(&series);
}

static void a_send_past_the_eager_limit_waits_for_its_receive(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);

    if (role->index == RECEIVER) {
        pass_marker(role, lane);
        meet(role);
        meet(role);
        receive_pattern(lane, role->peer, 1, 1001, 1);
        receive_pattern(lane, role->peer, 2, 1000, 2);
        return;
    }
    struct operation *past = start_send(lane, role->peer, 1, 1001, 1);
    send_pattern(lane, role->peer, 2, 1000, 2);
    pass_marker(role, lane);
    meet(role);
    CHECK(operation_goes_on(past));
    meet(role);
    finish_send(past);
}

/* A send that has ended with no receive posted is held by the receiver. The second flood needs the first one's room. */
static void a_flood_is_held_up_to_the_limit_and_may_be_taken_in_any_order(struct role *role)
{
    const size_t limit = (size_t)role->variant * KIB;
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH), *other = role_lane(role, 1, WEIR_PRIORITY_HIGH);

    for (uint64_t flood = 0; flood < 2; flood++) {
        struct series series = {.lane = lane, .peer = role->peer, .count = 401, .length = four_kib, .seed = flood};

        if (role->index == SENDER) series_start_sends(&series);
        pass_marker(role, lane);
        exchange(other, role->peer, 1, LARGE);
        meet(role);
        if (role->index == SENDER) {
            size_t held = 0;

            for (size_t i = 0; i < series.count; i++) held += operation_goes_on(series.operations[i]) ? 0 : 4 * KIB;
            CHECK_THAT(held > 0 && held <= limit + FLOOR, "the receiver holds %zu bytes of flood %d", held, (int)flood);
            send_pattern(other, role->peer, 2, SMALL, 2);
        }
        meet(role);
        if (role->index == SENDER) {
            series_finish_sends(&series);
        } else {
            receive_pattern(other, role->peer, 2, SMALL, 2);
            for (size_t i = series.count; i-- > 0;) series_receive_one(&series, i * 173 % series.count);
        }
        exchange(lane, role->peer, 1000, 0);
        meet(role);
    }
}

/* Rank 0 posts nothing for rank 1's flood until rank 2's small sends on the same lane have ended. */
static void one_peers_flood_does_not_hold_up_another(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    struct series flood = {.lane = lane, .peer = role->peer, .count = 300, .length = four_kib};
    struct series trickle = {.lane = lane, .peer = role->index ? 0 : 2, .count = 8, .length = four_kib, .seed = 2};

    if (role->index == 1) {
        series_start_sends(&flood);
        send_pattern(lane, 0, MARKER_TAG, 0, 0);
    }
    if (role->index == 0) receive_pattern(lane, 1, MARKER_TAG, 0, 0);
    meet(role);
    if (role->index == 2) series_send(&trickle);
    meet(role);
    if (role->index == 1) series_finish_sends(&flood);
    if (role->index != 0) return;
    series_receive(&trickle);
    series_receive(&flood);
}

static size_t too_long_to_be_eager(size_t index)
{
    return 20000 + index;
}

static void past_the_envelope_limit_a_stream_stalls_says_so_and_resumes(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH), *other = role_lane(role, 1, WEIR_PRIORITY_HIGH);
    struct series series = {.lane = lane, .peer = role->peer, .count = 60, .length = too_long_to_be_eager};
    size_t last = series.count - 1;

    if (role->index == SENDER) series_start_sends(&series);
    AWAIT_SERVING(role, role_saw_warning(role, "stalled"));
    if (role->index == SENDER) {
        exchange_all_sizes(other, role->peer, 1);
        series_finish_sends(&series);
        return;
    }
    struct operation *beyond = start_receive(lane, role->peer, last, series.length(last));
    exchange_all_sizes(other, role->peer, 1);
    CHECK(operation_goes_on(beyond));
    for (size_t i = 0; i < last; i++) series_receive_one(&series, i);
    finish_receive(beyond, role->peer, last, series.length(last), mix(series.seed, last));
}

static void canceled_sends_do_not_count_towards_the_envelope_limit(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_LOW);

    exchange(lane, role->peer, 0, SMALL);
    meet(role);
    for (int i = 0; role->index == SENDER && i < 50; i++) finish_by_cancel(start_send(lane, role->peer, 1, 20000, i));
    exchange(lane, role->peer, 2, LARGE);
}

const struct scenario flow_scenarios[] = {
    {SCENARIO(a_small_send_ends_without_its_receive)},
    {SCENARIO(a_send_past_the_eager_limit_waits_for_its_receive), .settings = "WEIR_EAGER_LIMIT=1000"},
    {SCENARIO(a_flood_is_held_up_to_the_limit_and_may_be_taken_in_any_order), .variant = 256,
     .settings = "WEIR_UNEXPECTED_LIMIT=256k"},
    {"with_a_limit_of_zero_a_flood_is_held_up_to_the_floor",
     a_flood_is_held_up_to_the_limit_and_may_be_taken_in_any_order, .settings = "WEIR_UNEXPECTED_LIMIT=0"},
    {SCENARIO(one_peers_flood_does_not_hold_up_another), .roles = 3, .needs_ranks = true,
     .settings = "WEIR_UNEXPECTED_LIMIT=256k"},
    {SCENARIO(past_the_envelope_limit_a_stream_stalls_says_so_and_resumes),
     .settings = "WEIR_ENVELOPE_LIMIT=8 WEIR_LOG=warn"},
    {"a_stream_resumes_with_room_for_one_envelope", past_the_envelope_limit_a_stream_stalls_says_so_and_resumes,
     .settings = "WEIR_ENVELOPE_LIMIT=1 WEIR_LOG=warn"},
    {SCENARIO(canceled_sends_do_not_count_towards_the_envelope_limit), .settings = "WEIR_ENVELOPE_LIMIT=8"},
    {0},
};
