/* More traffic than memory, and more threads than cores. How fast it goes is for the benchmarks. */
#include "field/groups.h"

#define FLOOD_LIMIT (2 * MIB)
#define FLOOD_FLOOR (64 * KIB)
#define FLOOD_LENGTH (8 * KIB)

enum { FLOOD_COUNT = SCALED(1600), BOARD_HELD = 0 };

static void flood(struct role *role, weir_lane_t *lane, weir_lane_t *other)
{
    weir_request_t *requests = allocate(FLOOD_COUNT, sizeof *requests);
    char data[FLOOD_LENGTH];

    pattern_fill(data, sizeof data, role->index);
    for (size_t i = 0; i < FLOOD_COUNT; i++) CHECK_OK(weir_isend(lane, 0, i, data, sizeof data, &requests[i]));
    send_pattern(lane, 0, MARKER_TAG, 0, 0);
    exchange(other, 0, 1, 20000);
    for (size_t i = 0; i < FLOOD_COUNT; i++)
        if (weir_wait(&requests[i], 0, NULL) == WEIR_OK) role->board[BOARD_HELD] += sizeof data;
    meet(role);
    CHECK_OK(weir_wait_all(requests, FLOOD_COUNT, WEIR_FOREVER));
    free(requests);
}

static void seven_floods_stay_near_the_limit_and_are_taken_last_first(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH), *other = role_lane(role, 1, WEIR_PRIORITY_HIGH);
    size_t before = proc_size("/proc/self/status", "RssAnon"), senders = role->count - 1;

    meet(role);
    if (role->index != 0) {
        flood(role, lane, other);
        return;
    }
    for (int peer = 1; peer < role->count; peer++) receive_pattern(lane, peer, MARKER_TAG, 0, 0);
    for (int peer = 1; peer < role->count; peer++) exchange(other, peer, 1, 20000);
    meet(role);
    size_t held = role->board[BOARD_HELD], after = proc_size("/proc/self/status", "RssAnon");
    CHECK_THAT(held <= FLOOD_LIMIT + senders * FLOOD_FLOOR, "the receiver holds %zu bytes", held);
    /* The envelopes take room too. A sanitizer's own memory would drown the figure. */
    if (!SANITIZED)
        CHECK_THAT(after <= before + 2 * FLOOD_LIMIT + senders * FLOOD_COUNT * 256, "it grew by %zu", after - before);
    for (size_t i = FLOOD_COUNT; i-- > 0;)
        for (int peer = 1; peer < role->count; peer++) receive_pattern(lane, peer, i, FLOOD_LENGTH, peer);
}

struct crew {
    const struct role *role;
    atomic_uint hired;
    atomic_bool is_done;
};

static void crew_run(struct crew *crew, void *(*work)(void *crew))
{
    pthread_t threads[4];

    for (size_t i = 0; i < COUNT_OF(threads); i++) threads[i] = thread_start(work, crew);
    for (size_t i = 0; i < COUNT_OF(threads); i++) thread_join(threads[i]);
}

static size_t one_slice(size_t index)
{
    (void)index;
    return 128 * KIB;
}

static void *keep_many_in_flight(void *argument)
{
    struct crew *crew = argument;
    const struct role *role = crew->role;
    unsigned id = crew->hired++;
    struct series out[MAX_ROLES], in[MAX_ROLES];
    int count = role->count;

    for (int peer = 0; peer < count; peer++) {
        out[peer] = in[peer] = (struct series){
            .lane = role_lane(role, id, id % 2), .peer = peer, .count = SCALED(32), .length = one_slice};
        out[peer].seed = mix(id, mix(role->index, peer));
        in[peer].seed = mix(id, mix(peer, role->index));
        series_start_sends(&out[peer]);
    }
    for (int peer = 0; peer < count; peer++) series_receive(&in[peer]);
    for (int peer = 0; peer < count; peer++) series_finish_sends(&out[peer]);
    return NULL;
}

static void four_threads_of_four_ranks_get_by_on_the_smallest_pools(struct role *role)
{
    crew_run(&(struct crew){.role = role}, keep_many_in_flight);
}

static void *stream_on_own_lane(void *argument)
{
    struct crew *crew = argument;
    const struct role *role = crew->role;
    weir_lane_t *lane = role_lane(role, crew->hired++, WEIR_PRIORITY_HIGH);

    for (uint64_t i = 0; i < SCALED(8000); i++)
        (role->index == SENDER ? send_pattern : receive_pattern)(lane, role->peer, 0, SMALL, i);
    return NULL;
}

static void *poll_tightly(void *argument)
{
    struct crew *crew = argument;

    while (!crew->is_done) CHECK_EITHER(weir_progress(crew->role->weir, 0), WEIR_OK, WEIR_ERR_TIMEOUT);
    return NULL;
}

static void four_senders_finish_beside_a_thread_that_polls_without_pause(struct role *role)
{
    struct crew crew = {.role = role};
    pthread_t poller = thread_start(poll_tightly, &crew);

    crew_run(&crew, stream_on_own_lane);
    crew.is_done = true;
    thread_join(poller);
}

static void five_ranks_on_one_core_pass_a_token_round(struct role *role)
{
    int next = (role->index + 1) % role->count, previous = (role->index + role->count - 1) % role->count;

    process_bind(allowed_core(0));
    CHECK_OK(role_open(role, NULL));
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    for (uint64_t lap = 0; lap < SCALED(400); lap++) {
        if (role->index != 0) receive_pattern(lane, previous, 0, mixed_length(lap), lap);
        send_pattern(lane, next, 0, mixed_length(lap), lap);
        if (role->index == 0) receive_pattern(lane, previous, 0, mixed_length(lap), lap);
    }
}

const struct scenario crowding_scenarios[] = {
    {SCENARIO(seven_floods_stay_near_the_limit_and_are_taken_last_first), .roles = 8,
     .settings = "WEIR_UNEXPECTED_LIMIT=2M"},
    {SCENARIO(four_threads_of_four_ranks_get_by_on_the_smallest_pools), .roles = 4, .settings = SMALLEST_POOLS},
    {SCENARIO(four_senders_finish_beside_a_thread_that_polls_without_pause)},
    {SCENARIO(five_ranks_on_one_core_pass_a_token_round), .roles = 5, .starts_closed = true},
    {0},
};
