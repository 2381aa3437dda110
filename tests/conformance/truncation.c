/* A buffer that is too short gets the message's start; one that is too long keeps its rest. */
#include "conformance/groups.h"

struct fit {
    size_t length, capacity;
};

/* finish_receive checks the status, the whole length and every byte. The send must end well regardless. */
static void pass_each(struct role *role, const struct fit *fits, size_t count)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);

    for (size_t i = 0; i < 2 * count; i++) {
        struct fit fit = fits[i / 2];

        if (role->index == SENDER) {
            meet(role);
            struct operation *send = start_send(lane, role->peer, 1, fit.length, i);
            pass_marker(role, lane);
            finish_send(send);
        } else {
            struct operation *early = i % 2 ? start_receive(lane, role->peer, 1, fit.capacity) : NULL;

            meet(role);
            pass_marker(role, lane);
            finish_receive(early ? early : start_receive(lane, role->peer, 1, fit.capacity), role->peer, 1, fit.length,
                           i);
        }
    }
}

static void a_small_message_is_cut_to_its_buffer(struct role *role)
{
    static const struct fit fits[] = {{1, 0}, {2, 1}, {9, 8}, {SMALL, 5}, {300, 299}, {8 * KIB, 0}, {8 * KIB, 4097}};

    pass_each(role, fits, COUNT_OF(fits));
}

static void a_large_message_is_cut_to_its_buffer(struct role *role)
{
    static const struct fit fits[] = {{8 * KIB + 1, 8 * KIB}, {LARGE, 0},         {LARGE, 1},        {LARGE, 4096},
                                      {LARGE, 128 * KIB},     {LARGE, LARGE - 1}, {MIB, MIB / 2 + 1}};

    pass_each(role, fits, COUNT_OF(fits));
}

static void spare_room_is_left_alone(struct role *role)
{
    static const struct fit fits[] = {{0, 64}, {1, 64}, {SMALL, LARGE}, {8 * KIB + 1, LARGE}, {LARGE, LARGE + 5000}};

    pass_each(role, fits, COUNT_OF(fits));
}

static void a_receive_without_a_buffer_learns_the_length_and_takes_the_message(struct role *role)
{
    static const size_t lengths[] = {SMALL, LARGE, 1};
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_LOW);
    weir_result_t result;

    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        if (role->index == SENDER) {
            send_pattern(lane, role->peer, i, lengths[i], i);
            continue;
        }
        CHECK_STATUS(weir_recv(lane, WEIR_ANY_PEER, WEIR_ANY_TAG, NULL, 0, &result), WEIR_ERR_TRUNCATED);
        CHECK(result.peer == role->peer && result.tag == i && result.length == lengths[i]);
    }
}

const struct scenario truncation_scenarios[] = {
    {SCENARIO(a_small_message_is_cut_to_its_buffer)},
    {SCENARIO(a_large_message_is_cut_to_its_buffer)},
    {SCENARIO(spare_room_is_left_alone)},
    {SCENARIO(a_receive_without_a_buffer_learns_the_length_and_takes_the_message)},
    {0},
};
