/* What a close delivers, whom it wakes, and what it says. */
#include "service/groups.h"

#include <poll.h>

static void what_a_client_sent_outlasts_it(struct role *role)
{
    struct party server = server_open(role, NULL), client = party_open(role, NULL);
    struct tie tie = tie_up(&server, &client);
    struct series series[2];

    for (unsigned id = 0; id < COUNT_OF(series); id++) {
        series[id] = (struct series){.peer = tie.client.peer, .count = 100, .length = always_small, .seed = id};
        CHECK_OK(weir_lane_open(client.weir, id, id ? WEIR_PRIORITY_LOW : WEIR_PRIORITY_HIGH, &series[id].lane));
        series_send(&series[id]);
    }
    party_close(&client);
    expect_event(tie.server, WEIR_EVENT_LEFT);
    check_client_is_served(role, NULL, &server);
    for (unsigned id = 0; id < COUNT_OF(series); id++) {
        series[id].peer = tie.server.peer;
        CHECK_OK(weir_lane_open(server.weir, id, WEIR_PRIORITY_HIGH, &series[id].lane));
        series_receive(&series[id]);
    }
    expect_lost(tie.server, "closed its runtime");
    party_close(&server);
}

static weir_status_t await_event(void *weir)
{
    return weir_next_event(weir, WEIR_FOREVER, &(weir_event_t){0});
}

static void a_close_wakes_all_that_wait_for_events(struct role *role)
{
    struct party server = server_open(role, NULL);
    struct waiter waiters[3];

    for (size_t i = 0; i < COUNT_OF(waiters); i++) waiter_start(&waiters[i], await_event, server.weir);
    for (size_t i = 0; i < COUNT_OF(waiters); i++) waiter_await_sleep(&waiters[i]);
    party_close(&server);
    for (size_t i = 0; i < COUNT_OF(waiters); i++) CHECK_STATUS(waiter_join(&waiters[i]), WEIR_ERR_CANCELED);
}

static weir_status_t connect_for_ever(void *argument)
{
    const struct party *client = argument;

    return weir_connect(client->weir, client->address, WEIR_FOREVER, &(int){0});
}

static void a_close_wakes_a_connect(struct role *role)
{
    struct party client = party_open(role, "WEIR_CONNECT_TIMEOUT=forever");
    struct pollfd port = {mute_port_open(true, client.address), POLLIN, 0};
    struct waiter waiter;

    waiter_start(&waiter, connect_for_ever, &client);
    AWAIT(poll(&port, 1, 0) == 1);
    party_close(&client);
    CHECK_STATUS(waiter_join(&waiter), WEIR_ERR_CANCELED);
    close(port.fd);
}

/* Returns only in the client. */
static struct end stop_the_server(const struct role *role, const char *settings)
{
    struct party party;
    struct end end = tie_roles(role, settings, &party);

    if (role->index == SERVER) await_death();
    role_stop(role, SERVER);
    return end;
}

static void a_stopped_peer_that_is_owed_nothing_holds_up_no_close(struct role *role)
{
    struct end end = stop_the_server(role, "WEIR_PEER_TIMEOUT=forever");

    CHECK_OK(weir_close(end.weir, WEIR_FOREVER));
    role_kill(role, SERVER);
}

enum { BY_ARGUMENT, BY_SETTING };

static void give_up_on_a_stopped_peer(struct role *role)
{
    bool by_setting = role->variant == BY_SETTING;
    struct end end = stop_the_server(role, by_setting ? "WEIR_PEER_TIMEOUT=500ms" : "WEIR_PEER_TIMEOUT=forever");

    send_pattern(end.lane, end.peer, 0, SMALL, 0);
    CHECK_STATUS(weir_close(end.weir, by_setting ? WEIR_FOREVER : 50 * MILLISECOND), WEIR_ERR_TIMEOUT);
    CHECK_CONTAINS(weir_last_error(), "peer 1 did not acknowledge");
    role_kill(role, SERVER);
}

static void a_close_tells_of_a_message_that_died_with_its_peer(struct role *role)
{
    struct end end = stop_the_server(role, NULL);

    send_pattern(end.lane, end.peer, 0, SMALL, 0);
    role_kill(role, SERVER);
    CHECK_STATUS(weir_close(end.weir, PATIENCE), WEIR_ERR_PEER_LOST);
    CHECK_CONTAINS(weir_last_error(), "peer 1 was lost");
}

static weir_status_t close_patiently(void *weir)
{
    return weir_close(weir, PATIENCE);
}

static void a_close_waits_for_a_peer_that_resumes(struct role *role)
{
    struct party party;
    struct end end = tie_roles(role, NULL, &party);
    struct waiter closer;

    if (role->index == SERVER) {
        expect_event(end, WEIR_EVENT_LEFT);
        receive_pattern(end.lane, end.peer, 0, SMALL, 0);
        party_close(&party);
        return;
    }
    role_stop(role, SERVER);
    send_pattern(end.lane, end.peer, 0, SMALL, 0);
    waiter_start(&closer, close_patiently, end.weir);
    waiter_await_sleep(&closer);
    role_resume(role, SERVER);
    CHECK_OK(waiter_join(&closer));
}

const struct scenario closing_scenarios[] = {
    {ALONE(what_a_client_sent_outlasts_it)},
    {ALONE(a_close_wakes_all_that_wait_for_events)},
    {ALONE(a_close_wakes_a_connect)},
    {APART(a_stopped_peer_that_is_owed_nothing_holds_up_no_close)},
    {"a_close_gives_up_on_a_stopped_peer_at_its_timeout", give_up_on_a_stopped_peer, .starts_closed = true},
    {"a_close_gives_up_on_a_stopped_peer_at_the_peer_timeout", give_up_on_a_stopped_peer, .starts_closed = true,
     .variant = BY_SETTING},
    {APART(a_close_tells_of_a_message_that_died_with_its_peer)},
    {APART(a_close_waits_for_a_peer_that_resumes)},
    {0},
};
