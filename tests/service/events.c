/* What a runtime is told of peers that join, leave and fail. */
#include "service/groups.h"

enum { VISITS = SCALED(40) };

static void *visit_and_speak_at_once(void *argument)
{
    const struct role *role = argument;
    char address[32];

    snprintf(address, sizeof address, "127.0.0.1:%d", (int)role->board[BOARD_PORT]);
    for (int visit = 0; visit < VISITS; visit++) {
        struct party client = party_open(role, NULL);
        int server;

        CHECK_OK(weir_connect(client.weir, address, PATIENCE, &server));
        send_pattern(client.lane, server, 0, SMALL, 0);
        party_close(&client);
    }
    return NULL;
}

static void a_client_has_joined_before_its_first_message(struct role *role)
{
    struct party server = server_open(role, NULL);
    int newest = 0;

    role->board[BOARD_PORT] = (uint64_t)server.port;
    pthread_t visitor = thread_start(visit_and_speak_at_once, role);
    for (int visit = 0; visit < VISITS; visit++) {
        char message[SMALL];
        weir_result_t result;

        CHECK_OK(weir_recv(server.lane, WEIR_ANY_PEER, 0, message, sizeof message, &result));
        for (weir_event_t event; newest < result.peer;) {
            CHECK_OK(weir_next_event(server.weir, 0, &event));
            if (event.kind == WEIR_EVENT_JOINED)
                CHECK_EQUAL(event.peer, ++newest);
            else
                CHECK(event.kind == WEIR_EVENT_LEFT && event.peer <= newest);
        }
    }
    thread_join(visitor);
    party_close(&server);
}

static void a_client_that_closes_has_left(struct role *role)
{
    struct party server = server_open(role, NULL), client = party_open(role, NULL);
    struct tie tie = tie_up(&server, &client);
    struct operation *named = start_receive(server.lane, tie.server.peer, 1, SMALL);
    struct operation *from_anyone = start_receive(server.lane, WEIR_ANY_PEER, 1, SMALL);

    party_close(&client);
    expect_event(tie.server, WEIR_EVENT_LEFT);
    finish_with(named, WEIR_ERR_PEER_LOST);
    expect_lost(tie.server, "closed its runtime");
    expect_no_event(server.weir);
    finish_by_cancel(from_anyone);
    party_close(&server);
}

/* The variant is the one that is killed. */
static void outlive_the_other(struct role *role)
{
    struct party party;
    struct end end = tie_roles(role, NULL, &party);

    if (role->index == role->variant) await_death();
    struct operation *receive = start_receive(end.lane, end.peer, 1, SMALL);
    struct operation *send = start_send(end.lane, end.peer, 1, LARGE, 0);
    role_kill(role, role->variant);
    expect_event(end, WEIR_EVENT_FAILED);
    finish_with(receive, WEIR_ERR_PEER_LOST);
    finish_with(send, WEIR_ERR_PEER_LOST);
    expect_lost(end, "died");
    expect_no_event(party.weir);
    party_close(&party);
}

static void a_rank_that_closes_has_left_but_never_joined(struct role *role)
{
    exchange(role_lane(role, 0, WEIR_PRIORITY_HIGH), role->peer, 0, SMALL);
    if (role->index == CLIENT)
        CHECK_OK(role_close(role, PATIENCE));
    else
        expect_event((struct end){.weir = role->weir, .peer = CLIENT}, WEIR_EVENT_LEFT);
}

static void a_wait_for_an_event_takes_its_time_and_no_event(struct role *role)
{
    struct party server = server_open(role, NULL);
    weir_event_t event = {.peer = 7};
    int64_t start = now();

    CHECK_STATUS(weir_next_event(server.weir, 20 * MILLISECOND, &event), WEIR_ERR_TIMEOUT);
    CHECK(now() - start >= 20 * MILLISECOND);
    CHECK_EQUAL(event.peer, 7);
    party_close(&server);
}

const struct scenario event_scenarios[] = {
    {ALONE(a_client_has_joined_before_its_first_message)},
    {ALONE(a_client_that_closes_has_left)},
    {"a_client_that_is_killed_has_failed", outlive_the_other, .starts_closed = true, .variant = CLIENT},
    {"a_server_that_is_killed_has_failed", outlive_the_other, .starts_closed = true, .variant = SERVER},
    {SCENARIO(a_rank_that_closes_has_left_but_never_joined)},
    {ALONE(a_wait_for_an_event_takes_its_time_and_no_event)},
    {0},
};
