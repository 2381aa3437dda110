/* A client that sends too much, or takes nothing, holds up no other. */
#include "service/groups.h"

enum { FLOOD = 2000, FLOOD_TAG = 1, LAST_TAG = 2 };

static size_t four_kib(size_t index)
{
    (void)index;
    return 4 * KIB;
}

static void a_flood_that_nobody_receives_stalls_only_itself(struct role *role)
{
    static const char settings[] = "WEIR_UNEXPECTED_LIMIT=256k WEIR_ENVELOPE_LIMIT=100";
    struct party server = server_open(role, settings), flooder = party_open(role, settings);
    struct party other = party_open(role, NULL);
    struct tie flooded = tie_up(&server, &flooder), tie = tie_up(&server, &other);
    struct series flood = {.lane = flooder.lane, .peer = flooded.client.peer, .count = FLOOD, .length = four_kib};

    series_start_sends(&flood);
    AWAIT(role_saw_warning(role, "WEIR_ENVELOPE_LIMIT"));
    send_pattern(other.lane, tie.client.peer, FLOOD_TAG, SMALL, 0); /* It must end without its receive. */
    check_tie_works(tie);
    receive_pattern(server.lane, tie.server.peer, FLOOD_TAG, SMALL, 0);
    check_client_is_served(role, NULL, &server);
    CHECK(operation_goes_on(flood.operations[FLOOD - 1]));

    series_receive(
        &(struct series){.lane = server.lane, .peer = flooded.server.peer, .count = FLOOD, .length = four_kib});
    series_finish_sends(&flood);
    party_close(&other);
    party_close(&flooder);
    party_close(&server);
}

struct torrent {
    struct tie tie;
    atomic_bool must_end;
    atomic_size_t received;
};

static void *pour(void *argument)
{
    struct torrent *torrent = argument;
    struct end end = torrent->tie.client;

    while (!torrent->must_end) send_pattern(end.lane, end.peer, FLOOD_TAG, KIB, 0);
    send_pattern(end.lane, end.peer, LAST_TAG, 0, 0);
    return NULL;
}

static void *drink(void *argument)
{
    struct torrent *torrent = argument;
    struct end end = torrent->tie.server;
    char message[KIB];

    for (weir_result_t result = {0}; result.tag != LAST_TAG; torrent->received++)
        CHECK_OK(weir_recv(end.lane, end.peer, WEIR_ANY_TAG, message, sizeof message, &result));
    return NULL;
}

/* The flood ends only after the other client has been served, on the same lane. */
static void a_flood_that_never_lets_up_starves_no_other(struct role *role)
{
    struct party server = server_open(role, NULL), flooder = party_open(role, NULL);
    struct torrent torrent = {.tie = tie_up(&server, &flooder)};
    pthread_t pourer = thread_start(pour, &torrent), drinker = thread_start(drink, &torrent);

    AWAIT(torrent.received > FLOOD);
    for (int client = 0; client < 5; client++) check_client_is_served(role, NULL, &server);
    torrent.must_end = true;
    thread_join(pourer);
    thread_join(drinker);
    party_close(&flooder);
    party_close(&server);
}

static void a_client_that_stops_reading_holds_up_no_other(struct role *role)
{
    struct party party;
    struct end end = tie_roles(role, NULL, &party);
    struct series backlog = {.lane = end.lane, .peer = end.peer, .count = FLOOD, .length = four_kib};

    if (role->index == CLIENT) await_death();
    role_stop(role, CLIENT);
    series_start_sends(&backlog);
    check_client_is_served(role, NULL, &party);
    CHECK(operation_goes_on(backlog.operations[FLOOD - 1]));

    CHECK_OK(weir_evict(end.weir, end.peer));
    for (size_t i = 0; i < FLOOD; i++) {
        CHECK_EITHER(operation_wait(backlog.operations[i]), WEIR_OK, WEIR_ERR_PEER_LOST);
        operation_free(backlog.operations[i]);
    }
    free(backlog.operations);
    party_close(&party);
    role_kill(role, CLIENT);
}

const struct scenario load_scenarios[] = {
    {ALONE(a_flood_that_nobody_receives_stalls_only_itself)},
    {ALONE(a_flood_that_never_lets_up_starves_no_other)},
    {APART(a_client_that_stops_reading_holds_up_no_other)},
    {0},
};
