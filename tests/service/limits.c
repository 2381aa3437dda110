/* What happens after more clients than a test has time for. Each test moves a runtime's own counts ahead. */
#include "runtime/runtime.h"

/* The harness has its own, with the same values. */
#undef MICROSECOND
#undef MILLISECOND
#undef SECOND
#include "service/parties.h"

static void events_that_lie_unread_give_way_and_say_so(struct role *role)
{
    enum { KEPT = 2 * WEIR_MAX_CLIENTS, READ_EARLY = 5, DROPPED = 3 };
    struct party server = party_open(role, NULL);

    /* Reading some first makes the queue grow while it is wrapped round. */
    for (int peer = 0; peer < READ_EARLY + DROPPED + KEPT; peer++) {
        bulletin_post(&server.weir->bulletin, WEIR_EVENT_JOINED, peer);
        if (peer < READ_EARLY) CHECK_EQUAL(next_event(server.weir).peer, peer);
    }
    CHECK_EQUAL(next_event(server.weir).kind, WEIR_EVENT_MISSED);
    for (int i = 0; i < KEPT; i++) CHECK_EQUAL(next_event(server.weir).peer, READ_EARLY + DROPPED + i);
    expect_no_event(server.weir);
    party_close(&server);
}

static void a_stale_number_does_not_mean_the_heir_of_its_place(struct role *role)
{
    struct party server = server_open(role, NULL), first = party_open(role, NULL), second = party_open(role, NULL);
    struct tie staying = tie_up(&server, &first), gone = tie_up(&server, &second);

    send_pattern(second.lane, gone.client.peer, 0, SMALL, 1);
    party_close(&second);
    expect_event(gone.server, WEIR_EVENT_LEFT);
    server.weir->peers.limit = (unsigned)staying.server.peer + WEIR_MAX_CLIENTS;
    second = party_open(role, NULL);
    struct tie heir = tie_up(&server, &second);
    CHECK_EQUAL(heir.server.peer, gone.server.peer + WEIR_MAX_CLIENTS);

    send_pattern(second.lane, heir.client.peer, 0, SMALL, 2);
    check_tie_works(heir);
    receive_pattern(server.lane, gone.server.peer, 0, SMALL, 1);
    struct end skipped = {server.weir, server.lane, heir.server.peer - 1};
    for (int i = 0; i < 2; i++) {
        struct end stale = i ? skipped : gone.server;

        CHECK_OK(weir_evict(server.weir, stale.peer));
        expect_lost(stale, "no longer a client");
    }
    receive_pattern(server.lane, heir.server.peer, 0, SMALL, 2);
    check_tie_works(heir);
    check_tie_works(staying);
    party_close(&first);
    party_close(&second);
    party_close(&server);
}

static weir_status_t add_phantom_clients(void *weir)
{
    ((weir_t *)weir)->peers.client_count += WEIR_MAX_CLIENTS - 1;
    return WEIR_OK;
}

static void a_full_server_turns_clients_away_until_one_leaves(struct role *role)
{
    struct party server = server_open(role, NULL), first = party_open(role, NULL), late = party_open(role, NULL);
    struct tie tie = tie_up(&server, &first);

    CHECK_OK(event_call(server.weir, add_phantom_clients, server.weir));
    expect_connect_fails(&late, server.address, WEIR_ERR_UNREACHABLE, "no room");
    party_close(&first);
    expect_event(tie.server, WEIR_EVENT_LEFT);
    check_tie_works(tie_up(&server, &late));
    party_close(&late);
    party_close(&server);
}

static void numbers_run_out_rather_than_start_over(struct role *role)
{
    struct party server = server_open(role, NULL), late = party_open(role, NULL);

    server.weir->peers.limit = INT_MAX - 1;
    check_client_is_served(role, NULL, &server);
    expect_connect_fails(&late, server.address, WEIR_ERR_UNREACHABLE, "no room");
    party_close(&late);
    party_close(&server);
}

static const struct scenario scenarios[] = {
    {ALONE(events_that_lie_unread_give_way_and_say_so)},
    {ALONE(a_stale_number_does_not_mean_the_heir_of_its_place)},
    {ALONE(a_full_server_turns_clients_away_until_one_leaves)},
    {ALONE(numbers_run_out_rather_than_start_over)},
    {0},
};

int main(void)
{
    return suite_run(&(struct suite){"service", &(struct group){"limits", scenarios}, 1, LAYOUT_PROCESSES}, NULL);
}
