/* A peer's death is an error on its own operations, and on nobody else's. */
#include "field/groups.h"

#include <signal.h>
#include <time.h>

enum { VICTIM = 2 };
enum activity { VICTIM_SENDS, VICTIM_RECEIVES };

/* The kernel does it, so it strikes wherever the threads happen to be. */
static void die_within(const struct role *role, unsigned bits_of_nanoseconds)
{
    uint64_t random = mix(role->round, role->variant);
    int64_t delay = 1 + (int64_t)random_below(&random, UINT64_C(1) << (bits_of_nanoseconds - role->round % 5));
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    timer_t timer;

    role_doom(role, role->index);
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value = {delay / SECOND, delay % SECOND}}, NULL) == 0);
}

/* Only the tail is patterned, so that the time goes to the transfers. */
static void stream_until_lost(weir_lane_t *lane, int peer, bool sends, size_t length)
{
    char *data = allocate(length, 1);
    weir_status_t status = WEIR_OK;

    for (uint64_t serial = 0; status == WEIR_OK; serial++) {
        size_t tail = length < 64 ? length : 64;

        if (sends) {
            pattern_fill(data + length - tail, tail, serial);
            status = weir_send(lane, peer, 1, data, length);
        } else if ((status = weir_recv(lane, peer, 1, data, length, NULL)) == WEIR_OK) {
            pattern_check(data + length - tail, tail, serial);
        }
    }
    CHECK_STATUS(status, WEIR_ERR_PEER_LOST);
    free(data);
}

static void check_reported_dead(const struct role *role, int peer)
{
    char text[512];

    CHECK_STATUS(weir_peer_status(role->weir, peer, text, sizeof text), WEIR_ERR_PEER_LOST);
    CHECK_CONTAINS(text, "died");
}

/* Rank 0 streams with the victim, and both survivors have operations waiting on it. */
static void die_in_mid_stream(struct role *role, enum activity activity, size_t length)
{
    weir_lane_t *lanes[] = {role_lane(role, 0, WEIR_PRIORITY_HIGH), role_lane(role, 1, WEIR_PRIORITY_LOW)};

    if (role->index == VICTIM) {
        for (int peer = 0; peer < VICTIM; peer++) exchange(lanes[peer], peer, 1, SMALL);
        struct operation *unmatched = start_send(lanes[1], 1, 2, LARGE, 2);
        meet(role);
        die_within(role, 23);
        stream_until_lost(lanes[0], 0, activity == VICTIM_SENDS, length);
        FAIL("the victim lost a peer, with a send of %zu bytes pending", unmatched->size);
    }
    weir_lane_t *lane = lanes[role->index];
    exchange(lane, VICTIM, 1, SMALL);
    struct operation *send = start_send(lane, VICTIM, 3, LARGE, 3), *receive = start_receive(lane, VICTIM, 4, LARGE);
    struct operation *from_anyone = start_receive(lanes[0], WEIR_ANY_PEER, 5, LARGE);
    meet(role);
    if (role->index == 0) stream_until_lost(lane, VICTIM, activity == VICTIM_RECEIVES, length);
    finish_with(send, WEIR_ERR_PEER_LOST);
    finish_with(receive, WEIR_ERR_PEER_LOST);
    /* The envelope is here, but its payload went with the victim. */
    if (role->index == 1) CHECK_STATUS(weir_recv(lane, VICTIM, 2, &(char){0}, 1, NULL), WEIR_ERR_PEER_LOST);
    check_reported_dead(role, VICTIM);

    send_pattern(lanes[0], role->peer, 5, LARGE, role->index);
    finish_receive(from_anyone, role->peer, 5, LARGE, role->peer);
    exchange_all_sizes(lanes[0], role->peer, 6);
    CHECK_OK(weir_peer_status(role->weir, role->peer, NULL, 0));
    meet(role);
    CHECK_EITHER(role_close(role, PATIENCE), WEIR_OK, WEIR_ERR_PEER_LOST);
}

static void others_go_on_after_a_death_amid_small_messages(struct role *role)
{
    die_in_mid_stream(role, role->round % 2, SMALL);
}

static void others_go_on_after_a_death_amid_large_messages(struct role *role)
{
    die_in_mid_stream(role, role->round % 2, 2 * MIB);
}

static void a_peer_that_died_before_any_contact_is_lost_to_a_receive_and_a_send(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);

    meet(role);
    if (role->index != 0) await_death();
    role_kill(role, 1);
    role_kill(role, 2);
    CHECK_STATUS(weir_recv(lane, 1, 1, NULL, 0, NULL), WEIR_ERR_PEER_LOST);
    finish_with(start_send(lane, 2, 1, LARGE, 1), WEIR_ERR_PEER_LOST);
    CHECK_STATUS(weir_peer_status(role->weir, 2, NULL, 0), WEIR_ERR_PEER_LOST);
}

static void what_a_peer_sent_before_it_died_can_be_received(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    struct series series = {.lane = lane, .peer = role->peer, .count = 100, .length = always_small};

    if (role->round) exchange_all_sizes(lane, role->peer, 1);
    if (role->index == SENDER) series_send(&series);
    meet(role);
    if (role->index == SENDER) await_death();
    role_kill(role, SENDER);
    AWAIT(weir_peer_status(role->weir, SENDER, NULL, 0) == WEIR_ERR_PEER_LOST);
    series_receive(&series);
    CHECK_STATUS(weir_recv(lane, SENDER, WEIR_ANY_TAG, NULL, 0, NULL), WEIR_ERR_PEER_LOST);
    CHECK_EITHER(role_close(role, PATIENCE), WEIR_OK, WEIR_ERR_PEER_LOST);
}

static void a_death_is_noticed_although_a_forked_child_keeps_the_sockets(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);

    exchange(lane, role->peer, 1, SMALL);
    if (role->index == 1) {
        pid_t child = fork();

        CHECK(child >= 0);
        if (child > 0) meet(role);
        await_death();
    }
    meet(role);
    role_kill(role, 1);
    CHECK_STATUS(weir_recv(lane, 1, 1, NULL, 0, NULL), WEIR_ERR_PEER_LOST);
    check_reported_dead(role, 1);
    CHECK_EITHER(role_close(role, PATIENCE), WEIR_OK, WEIR_ERR_PEER_LOST);
}

/* All rounds use one job name. In every fifth, nobody dies and all must work. */
static void a_job_restarts_after_a_death_at_any_moment_of_its_start(struct role *role)
{
    bool is_victim = role->index == role->round % 2;

    if (role->round % 5 == 4) {
        CHECK_OK(role_open(role, NULL));
        exchange(role_lane(role, 0, WEIR_PRIORITY_HIGH), role->peer, 1, LARGE);
        return;
    }
    meet(role);
    if (is_victim) die_within(role, SANITIZED ? 25 : 23);
    weir_status_t status = role_open(role, "WEIR_OPEN_TIMEOUT=40ms");
    if (status == WEIR_OK) stream_until_lost(role_lane(role, 0, WEIR_PRIORITY_HIGH), role->peer, role->index, 20000);
    if (is_victim) await_death();
    if (status == WEIR_OK)
        CHECK_EITHER(role_close(role, PATIENCE), WEIR_OK, WEIR_ERR_PEER_LOST);
    else
        CHECK_EITHER(status, WEIR_ERR_UNREACHABLE, WEIR_ERR_PEER_LOST);
}

const struct scenario death_scenarios[] = {
    {SCENARIO(others_go_on_after_a_death_amid_small_messages), .roles = 3, .rounds = SCALED(16)},
    {SCENARIO(others_go_on_after_a_death_amid_large_messages), .roles = 3, .rounds = SCALED(16)},
    {"a_dead_peer_gives_back_the_smallest_pools", others_go_on_after_a_death_amid_large_messages, .roles = 3,
     .rounds = SCALED(16),
     .settings = "WEIR_SM_COPY=pipeline WEIR_SM_PIPELINE_SIZE=512k WEIR_TRANSFERS=4 WEIR_SM_CELLS=8 WEIR_SM_RINGS=1"},
    {SCENARIO(a_peer_that_died_before_any_contact_is_lost_to_a_receive_and_a_send), .roles = 3},
    {SCENARIO(what_a_peer_sent_before_it_died_can_be_received), .rounds = 2},
    {SCENARIO(a_death_is_noticed_although_a_forked_child_keeps_the_sockets)},
    {SCENARIO(a_job_restarts_after_a_death_at_any_moment_of_its_start), .rounds = SCALED(140), .starts_closed = true},
    {0},
};
