/* Hanging up on a peer. */
#include "service/groups.h"

static void both_sides_lose_each_other_and_learn_why(struct role *role)
{
    struct party server = server_open(role, NULL), client = party_open(role, NULL), other = party_open(role, NULL);
    struct tie tie = tie_up(&server, &client), other_tie = tie_up(&server, &other);
    struct operation *pending[] = {
        start_receive(server.lane, tie.server.peer, 1, SMALL), start_send(server.lane, tie.server.peer, 2, LARGE, 0),
        start_receive(client.lane, tie.client.peer, 3, SMALL), start_send(client.lane, tie.client.peer, 4, LARGE, 0)};

    CHECK_OK(weir_evict(server.weir, tie.server.peer));
    expect_lost(tie.server, "this process evicted it");
    expect_event(tie.server, WEIR_EVENT_LEFT);
    expect_event(tie.client, WEIR_EVENT_FAILED);
    expect_lost(tie.client, "it evicted this process");
    for (size_t i = 0; i < COUNT_OF(pending); i++) finish_with(pending[i], WEIR_ERR_PEER_LOST);
    check_tie_works(other_tie);
    party_close(&other);
    party_close(&client);
    party_close(&server);
}

static void evicting_again_changes_nothing(struct role *role)
{
    struct party server = server_open(role, NULL), client = party_open(role, NULL);
    struct tie tie = tie_up(&server, &client);

    for (int time = 0; time < 2; time++) CHECK_OK(weir_evict(server.weir, tie.server.peer));
    expect_event(tie.server, WEIR_EVENT_LEFT);
    expect_event(tie.client, WEIR_EVENT_FAILED);
    CHECK_OK(weir_evict(client.weir, tie.client.peer));
    expect_lost(tie.client, "it evicted this process");
    expect_no_event(server.weir);
    expect_no_event(client.weir);
    party_close(&client);
    party_close(&server);
}

static void only_its_own_unreceived_messages_are_dropped(struct role *role)
{
    struct party server = server_open(role, NULL), client = party_open(role, NULL), other = party_open(role, NULL);
    struct tie tie = tie_up(&server, &client), other_tie = tie_up(&server, &other);
    weir_lane_t *unopened;

    CHECK_OK(weir_lane_open(client.weir, 9, WEIR_PRIORITY_HIGH, &unopened));
    send_pattern(unopened, tie.client.peer, 1, SMALL, 1);
    send_pattern(client.lane, tie.client.peer, 1, SMALL, 1);
    send_pattern(other.lane, other_tie.client.peer, 1, SMALL, 2);
    check_tie_works(tie);
    CHECK_OK(weir_evict(server.weir, tie.server.peer));

    finish_receive(start_receive(server.lane, WEIR_ANY_PEER, 1, SMALL), other_tie.server.peer, 1, SMALL, 2);
    finish_by_cancel(start_receive(server.lane, WEIR_ANY_PEER, WEIR_ANY_TAG, SMALL));
    CHECK_OK(weir_lane_open(server.weir, 9, WEIR_PRIORITY_HIGH, &unopened));
    finish_by_cancel(start_receive(unopened, WEIR_ANY_PEER, WEIR_ANY_TAG, SMALL));
    party_close(&other);
    party_abandon(&client);
    party_close(&server);
}

static void what_former_clients_left_behind_keeps_new_ones_out_until_it_is_dropped(struct role *role)
{
    static const char data[8 * KIB];
    struct party server = server_open(role, "WEIR_UNEXPECTED_LIMIT=128MiB"), client = party_open(role, NULL);
    struct tie tie = tie_up(&server, &client);

    for (size_t sent = 0; sent < 70 * MIB; sent += sizeof data)
        CHECK_OK(weir_send(client.lane, tie.client.peer, 1, data, sizeof data));
    party_close(&client);
    expect_event(tie.server, WEIR_EVENT_LEFT);
    client = party_open(role, NULL);
    expect_connect_fails(&client, server.address, WEIR_ERR_UNREACHABLE, "");
    CHECK(role_saw_warning(role, "new clients are refused"));

    CHECK_OK(weir_evict(server.weir, tie.server.peer));
    finish_by_cancel(start_receive(server.lane, WEIR_ANY_PEER, WEIR_ANY_TAG, SMALL));
    check_tie_works(tie_up(&server, &client));
    party_close(&client);
    party_close(&server);
}

/* The wildcard has matched the large message when the client is lost, and falls back on its last small one. */
static void a_wildcard_that_loses_its_match_takes_the_next_message(struct role *role)
{
    struct party server = server_open(role, "WEIR_PROGRESS_THREADS=0");
    struct party client = party_open(role, "WEIR_PROGRESS_THREADS=0");
    struct tie tie = tie_up(&server, &client);
    struct operation *large = start_send(client.lane, tie.client.peer, 1, LARGE, 1);

    send_pattern(client.lane, tie.client.peer, 1, SMALL, 2);
    send_pattern(client.lane, tie.client.peer, 2, 0, 0);
    receive_pattern(server.lane, tie.server.peer, 2, 0, 0);
    finish_by_cancel(start_receive(server.lane, tie.server.peer, 1, LARGE));
    struct operation *wildcard = start_receive(server.lane, WEIR_ANY_PEER, 1, LARGE);
    CHECK_OK(weir_evict(server.weir, tie.server.peer));
    finish_receive(wildcard, tie.server.peer, 1, SMALL, 2);
    finish_with(large, WEIR_ERR_PEER_LOST);
    party_abandon(&client);
    party_close(&server);
}

static void a_client_that_returns_is_a_new_peer_to_both(struct role *role)
{
    struct party server = server_open(role, NULL), client = party_open(role, NULL);
    struct tie before = tie_up(&server, &client);

    CHECK_OK(weir_evict(server.weir, before.server.peer));
    expect_event(before.server, WEIR_EVENT_LEFT);
    expect_event(before.client, WEIR_EVENT_FAILED);
    struct tie after = tie_up(&server, &client);
    CHECK(after.server.peer > before.server.peer && after.client.peer > before.client.peer);
    CHECK_OK(weir_evict(server.weir, before.server.peer));
    expect_lost(before.server, "evicted");
    expect_lost(before.client, "evicted");
    check_tie_works(after);
    party_close(&client);
    party_close(&server);
}

enum { WITHOUT_CONTACT, IN_CONTACT };

static void evict_a_rank(struct role *role)
{
    struct end end = {role->weir, role_lane(role, 0, WEIR_PRIORITY_HIGH), role->peer};

    if (role->variant == IN_CONTACT) exchange_all_sizes(end.lane, end.peer, 0);
    meet(role);
    if (role->index == SERVER) {
        for (int time = 0; time < 2; time++) CHECK_OK(weir_evict(end.weir, end.peer));
        expect_lost(end, "this process evicted it");
    }
    meet(role);
    if (role->index == CLIENT) CHECK_STATUS(weir_recv(end.lane, end.peer, 0, NULL, 0, NULL), WEIR_ERR_PEER_LOST);
    expect_event(end, role->index == SERVER ? WEIR_EVENT_LEFT : WEIR_EVENT_FAILED);
    expect_no_event(end.weir);
    meet(role);
    CHECK_EITHER(role_close(role, PATIENCE), WEIR_OK, WEIR_ERR_PEER_LOST);
}

const struct scenario evict_scenarios[] = {
    {ALONE(both_sides_lose_each_other_and_learn_why)},
    {ALONE(evicting_again_changes_nothing)},
    {ALONE(only_its_own_unreceived_messages_are_dropped)},
    {ALONE(what_former_clients_left_behind_keeps_new_ones_out_until_it_is_dropped)},
    {ALONE(a_wildcard_that_loses_its_match_takes_the_next_message)},
    {ALONE(a_client_that_returns_is_a_new_peer_to_both)},
    {"a_rank_on_sm_is_lost_to_both", evict_a_rank, .variant = IN_CONTACT, .settings = "WEIR_CHANNELS=sm"},
    {"a_rank_on_tcp_is_lost_to_both", evict_a_rank, .variant = IN_CONTACT, .settings = "WEIR_CHANNELS=tcp"},
    {"a_rank_on_sm_is_lost_before_any_contact", evict_a_rank, .settings = "WEIR_CHANNELS=sm"},
    {"a_rank_on_tcp_is_lost_before_any_contact", evict_a_rank, .settings = "WEIR_CHANNELS=tcp"},
    {0},
};
