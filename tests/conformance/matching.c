/* Which receive gets which message: tags, peers, wildcards and deep queues. */
#include "conformance/groups.h"

static void all_64_bits_of_a_tag_count(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    uint64_t tags[66] = {[64] = 0, [65] = WEIR_ANY_TAG - 1};
    struct operation *sends[COUNT_OF(tags)];

    for (unsigned bit = 0; bit < 64; bit++) tags[bit] = UINT64_C(1) << bit;
    if (role->index == RECEIVER) {
        for (size_t i = COUNT_OF(tags); i-- > 0;) receive_pattern(lane, role->peer, tags[i], SMALL, i);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(tags); i++) sends[i] = start_send(lane, role->peer, tags[i], SMALL, i);
    for (size_t i = 0; i < COUNT_OF(tags); i++) finish_send(sends[i]);
}

/* A seeded script, and the plainest possible matcher to say what must come of it. */
enum { SCRIPT_LENGTH = 240, SCRIPT_TAGS = 5, NOBODY = -1 };

struct script {
    uint64_t sent_tags[SCRIPT_LENGTH], wanted_tags[SCRIPT_LENGTH];
    bool wants_any_peer[SCRIPT_LENGTH];
    int message_of[SCRIPT_LENGTH], receive_of[SCRIPT_LENGTH];
};

static void script_write(struct script *script, uint64_t seed)
{
    for (int i = 0; i < SCRIPT_LENGTH; i++) {
        script->sent_tags[i] = random_below(&seed, SCRIPT_TAGS);
        script->wanted_tags[i] = random_below(&seed, 4) ? random_below(&seed, SCRIPT_TAGS) : WEIR_ANY_TAG;
        script->wants_any_peer[i] = random_below(&seed, 2);
        script->message_of[i] = script->receive_of[i] = NOBODY;
    }
    /* With one sender, the pairs are the same however posts and arrivals interleave. */
    for (int receive = 0; receive < SCRIPT_LENGTH; receive++) {
        uint64_t wanted = script->wanted_tags[receive];

        for (int message = 0; message < SCRIPT_LENGTH && script->message_of[receive] == NOBODY; message++) {
            if (script->receive_of[message] != NOBODY) continue;
            if (wanted != WEIR_ANY_TAG && wanted != script->sent_tags[message]) continue;
            script->message_of[receive] = message;
            script->receive_of[message] = receive;
        }
    }
}

enum timing { RECEIVES_FIRST, MESSAGES_FIRST, BOTH_AT_ONCE };

static void script_send(const struct role *role, weir_lane_t *lane, const struct script *script, enum timing timing)
{
    struct operation *sends[SCRIPT_LENGTH];

    if (timing != MESSAGES_FIRST) meet(role);
    for (int i = 0; i < SCRIPT_LENGTH; i++)
        sends[i] = start_send(lane, role->peer, script->sent_tags[i], mixed_length(i), i);
    if (timing == MESSAGES_FIRST) pass_marker(role, lane);
    for (int i = 0; i < SCRIPT_LENGTH; i++) finish_send(sends[i]);
}

static void script_receive(const struct role *role, weir_lane_t *lane, const struct script *script, enum timing timing)
{
    struct operation *receives[SCRIPT_LENGTH];

    if (timing == MESSAGES_FIRST) pass_marker(role, lane);
    if (timing == BOTH_AT_ONCE) meet(role);
    for (int i = 0; i < SCRIPT_LENGTH; i++) {
        int peer = script->wants_any_peer[i] ? WEIR_ANY_PEER : role->peer, message = script->message_of[i];

        receives[i] = start_receive(lane, peer, script->wanted_tags[i], message == NOBODY ? 0 : mixed_length(message));
    }
    if (timing == RECEIVES_FIRST) meet(role);
    for (int i = 0; i < SCRIPT_LENGTH; i++) {
        int message = script->message_of[i];

        if (message == NOBODY)
            finish_by_cancel(receives[i]);
        else
            finish_receive(receives[i], role->peer, script->sent_tags[message], mixed_length(message), message);
    }
    for (int i = 0; i < SCRIPT_LENGTH; i++)
        if (script->receive_of[i] == NOBODY)
            receive_pattern(lane, role->peer, script->sent_tags[i], mixed_length(i), i);
}

static void wildcards_keep_the_order_of_posts_and_of_messages(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    struct script script;

    for (unsigned seed = 0; seed < 9; seed++) {
        script_write(&script, seed);
        if (role->index == SENDER)
            script_send(role, lane, &script, seed % 3);
        else
            script_receive(role, lane, &script, seed % 3);
        meet(role);
    }
}

/* Rank 0 asks for the ranks in the reverse of the order in which they were heard, itself included. */
static void a_receive_that_names_a_peer_passes_over_the_others(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);

    if (role->index != 0) receive_pattern(lane, 0, 1, 0, 0);
    struct operation *sends[] = {start_send(lane, 0, 7, SMALL, role->index),
                                 start_send(lane, 0, 8, LARGE, role->index)};
    if (role->index != 0) send_pattern(lane, 0, MARKER_TAG, 0, 0);
    for (int peer = 1; role->index == 0 && peer < role->count; peer++) {
        send_pattern(lane, peer, 1, 0, 0);
        receive_pattern(lane, peer, MARKER_TAG, 0, 0);
    }
    for (int peer = role->count - 1; role->index == 0 && peer >= 0; peer--) {
        receive_pattern(lane, peer, 7, SMALL, peer);
        finish_receive(start_receive(lane, peer, WEIR_ANY_TAG, LARGE), peer, 8, LARGE, peer);
    }
    finish_send(sends[0]);
    finish_send(sends[1]);
}

static void posted_receives_wait_for_their_own_peers(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_LOW);

    if (role->index != 0) {
        for (int turn = role->count - 1; turn > 0; turn--) {
            meet(role);
            if (turn == role->index) send_pattern(lane, 0, 7, LARGE, turn);
        }
        return;
    }
    struct operation *from_first = start_receive(lane, 1, WEIR_ANY_TAG, LARGE);
    struct operation *from_anyone = start_receive(lane, WEIR_ANY_PEER, 7, LARGE);
    meet(role);
    finish_receive(from_anyone, 2, 7, LARGE, 2);
    CHECK(operation_goes_on(from_first));
    meet(role);
    finish_receive(from_first, 1, 7, LARGE, 1);
}

#define DEPTH FITTED(12000)

static void a_deep_queue_of_messages_is_taken_from_its_far_end(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    struct series series = {.lane = lane, .peer = role->peer, .count = DEPTH, .length = always_small};

    if (role->index == SENDER) {
        series_send(&series);
        return;
    }
    for (size_t i = DEPTH; i-- > 0;)
        finish_receive(start_receive(lane, i % 2 ? WEIR_ANY_PEER : role->peer, i, SMALL), role->peer, i, SMALL,
                       mix(series.seed, i));
}

static void a_deep_queue_of_receives_is_served_from_its_far_end(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    struct series series = {.lane = lane, .peer = role->peer, .count = DEPTH, .length = always_small};

    if (role->index == RECEIVER) series_start_receives(&series);
    meet(role);
    if (role->index == RECEIVER)
        series_finish_receives(&series);
    else
        for (size_t i = DEPTH; i-- > 0;) send_pattern(lane, role->peer, i, SMALL, mix(series.seed, i));
}

static size_t just_too_long_to_be_eager(size_t index)
{
    return 8 * KIB + 1 + index % 7;
}

static void more_large_sends_than_transfers_are_taken_in_reverse(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_LOW);
    struct series series = {.lane = lane, .peer = role->peer, .count = 200, .length = just_too_long_to_be_eager};

    if (role->index == SENDER)
        series_send(&series);
    else
        for (size_t i = series.count; i-- > 0;) series_receive_one(&series, i);
}

const struct scenario matching_scenarios[] = {
    {SCENARIO(all_64_bits_of_a_tag_count)},
    {SCENARIO(wildcards_keep_the_order_of_posts_and_of_messages)},
    {SCENARIO(a_receive_that_names_a_peer_passes_over_the_others), .roles = 3, .needs_ranks = true},
    {SCENARIO(posted_receives_wait_for_their_own_peers), .roles = 3, .needs_ranks = true},
    {SCENARIO(a_deep_queue_of_messages_is_taken_from_its_far_end)},
    {SCENARIO(a_deep_queue_of_receives_is_served_from_its_far_end)},
    {SCENARIO(more_large_sends_than_transfers_are_taken_in_reverse), .settings = "WEIR_TRANSFERS=16"},
    {0},
};
