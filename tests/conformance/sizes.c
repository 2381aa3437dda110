/* Messages of every length arrive whole, from and to buffers of any alignment. */
#include "conformance/groups.h"

#include <sys/mman.h>

/* Each series goes at both priorities, to receives that wait for it and then ahead of its receives. */
static void pass_every_way(struct role *role, size_t count, size_t (*length)(size_t index))
{
    for (unsigned way = 0; way < 4; way++) {
        weir_lane_t *lane = role_lane(role, way % 2, way % 2 ? WEIR_PRIORITY_LOW : WEIR_PRIORITY_HIGH);
        struct series series = {.lane = lane, .peer = role->peer, .count = count, .length = length, .seed = way};
        bool is_expected = way < 2;

        if (role->index == RECEIVER && is_expected) series_start_receives(&series);
        meet(role);
        if (role->index == SENDER) series_start_sends(&series);
        pass_marker(role, lane);
        if (role->index == SENDER)
            series_finish_sends(&series);
        else if (is_expected)
            series_finish_receives(&series);
        else
            series_receive(&series);
    }
}

static size_t its_index(size_t index)
{
    return index;
}

static void every_short_length_arrives(struct role *role)
{
    pass_every_way(role, 600, its_index);
}

/* Limits are powers of two, less a header at most. */
static const int offsets[] = {-48, -33, -32, -24, -17, -16, -8, -1, 0, 1, 33};

static size_t near_a_small_power(size_t index)
{
    return (KIB << index / COUNT_OF(offsets)) + offsets[index % COUNT_OF(offsets)];
}

static void lengths_around_the_eager_limit_arrive(struct role *role)
{
    pass_every_way(role, 5 * COUNT_OF(offsets), near_a_small_power);
}

static size_t near_a_large_power(size_t index)
{
    return (32 * KIB << index / 3) + index % 3 - 1;
}

static void lengths_around_slices_and_stages_arrive(struct role *role)
{
    pass_every_way(role, 3 * (SANITIZED || is_emulated ? 4 : 7), near_a_large_power);
}

static void a_message_longer_than_any_pool_goes_both_ways_at_once(struct role *role)
{
    exchange(role_lane(role, 0, WEIR_PRIORITY_LOW), role->peer, 1, FITTED(20 * MIB) + 3);
}

static void an_empty_message_needs_no_buffers(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    weir_result_t result;

    if (role->index == SENDER) {
        CHECK_OK(weir_send(lane, role->peer, 5, NULL, 0));
        return;
    }
    CHECK_OK(weir_recv(lane, role->peer, 5, NULL, 0, &result));
    CHECK(result.peer == role->peer && result.tag == 5 && result.length == 0);
}

/* The sender's buffer is read-only too. */
static void nothing_beyond_either_end_of_a_buffer_is_touched(struct role *role)
{
    static const size_t lengths[] = {1, 7, 31, 250, 4097, 8191, 8193, 70001, LARGE};
    const size_t fence = 64 * KIB, room = 320 * KIB;
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    char *mapping = mmap(NULL, room + 2 * fence, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    CHECK(mapping != MAP_FAILED);
    for (size_t i = 0; i < 2 * COUNT_OF(lengths); i++) {
        size_t length = lengths[i / 2];
        char *data = mapping + fence + (i % 2 ? room - length : 0);

        CHECK(mprotect(mapping + fence, room, PROT_READ | PROT_WRITE) == 0);
        if (role->index == SENDER) {
            pattern_fill(data, length, i);
            CHECK(mprotect(mapping + fence, room, PROT_READ) == 0);
            CHECK_OK(weir_send(lane, role->peer, i, data, length));
        } else {
            CHECK_OK(weir_recv(lane, role->peer, i, data, length, NULL));
            pattern_check(data, length, i);
        }
    }
    munmap(mapping, room + 2 * fence);
}

static void a_buffer_may_be_rewritten_as_soon_as_its_send_ends(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    char *data = allocate(64, KIB);

    for (size_t i = 0; i < 200; i++) {
        if (role->index == SENDER) {
            pattern_fill(data, mixed_length(i), i);
            CHECK_OK(weir_send(lane, role->peer, 0, data, mixed_length(i)));
            guard_fill(data, mixed_length(i));
        } else {
            receive_pattern(lane, role->peer, 0, mixed_length(i), i);
        }
    }
    free(data);
}

static void the_two_sides_may_have_different_limits(struct role *role)
{
    CHECK_OK(role_open(role, role->index == role->round ? "WEIR_EAGER_LIMIT=16k WEIR_SLICE_SIZE=1M WEIR_SM_FIFOS=3"
                                                        : "WEIR_EAGER_LIMIT=100 WEIR_SLICE_SIZE=4k"));
    pass_every_way(role, 6 * COUNT_OF(offsets), near_a_small_power);
}

const struct scenario size_scenarios[] = {
    {SCENARIO(every_short_length_arrives)},
    {SCENARIO(lengths_around_the_eager_limit_arrive)},
    {"lengths_around_the_highest_eager_limit_arrive", lengths_around_the_eager_limit_arrive,
     .settings = "WEIR_EAGER_LIMIT=16k"},
    {"every_short_length_arrives_with_no_eager_messages", every_short_length_arrives, .settings = "WEIR_EAGER_LIMIT=0"},
    {SCENARIO(lengths_around_slices_and_stages_arrive)},
    {SCENARIO(a_message_longer_than_any_pool_goes_both_ways_at_once)},
    {SCENARIO(an_empty_message_needs_no_buffers)},
    {SCENARIO(nothing_beyond_either_end_of_a_buffer_is_touched)},
    {SCENARIO(a_buffer_may_be_rewritten_as_soon_as_its_send_ends)},
    {SCENARIO(the_two_sides_may_have_different_limits), .rounds = 2, .starts_closed = true, .needs_ranks = true},
    {0},
};
