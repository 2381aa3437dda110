/* The ways to reach a server, and the numbers that they give. */
#include "service/groups.h"

#include <ctype.h>

static void a_client_connects_by_host_and_port(struct role *role)
{
    struct party server = server_open(role, NULL), client = party_open(role, NULL);
    struct tie tie = tie_up(&server, &client);
    weir_path_t path;
    char text[512];

    CHECK_EQUAL(tie.server.peer, 1);
    CHECK_EQUAL(tie.client.peer, 1);
    check_tie_works(tie);
    CHECK_OK(weir_peer_status(server.weir, tie.server.peer, text, sizeof text));
    CHECK_CONTAINS(text, "uses tcp, because it is outside the job");
    CHECK_OK(weir_peer_path(client.weir, tie.client.peer, 0, &path));
    CHECK(strcmp(path.channel, "tcp") == 0 && strcmp(path.interface, "lo") == 0 && path.large_bytes >= LARGE);
    CHECK_EQUAL(weir_stray_count(server.weir), 0);
    party_close(&client);
    party_close(&server);
}

static void a_client_connects_by_address_word(struct role *role)
{
    struct party server = party_open(role, NULL);

    CHECK_OK(weir_address(server.weir, server.address));
    for (const char *letter = server.address; *letter; letter++) CHECK(isgraph((unsigned char)*letter));
    check_client_is_served(role, NULL, &server);
    party_close(&server);
}

static void a_peer_keeps_its_number_by_every_way_to_it(struct role *role)
{
    struct party server = server_open(role, NULL), client = server_open(role, NULL);
    struct tie tie = tie_up(&server, &client);
    char word[WEIR_ADDRESS_SIZE];
    int again;

    CHECK_OK(weir_address(server.weir, word));
    const char *ways[] = {server.address, word};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        CHECK_OK(weir_connect(client.weir, ways[i], PATIENCE, &again));
        CHECK_EQUAL(again, tie.client.peer);
    }
    CHECK_OK(weir_connect(server.weir, client.address, PATIENCE, &again));
    CHECK_EQUAL(again, tie.server.peer);
    check_tie_works(tie);
    expect_no_event(server.weir);
    expect_no_event(client.weir);
    party_close(&client);
    party_close(&server);
}

struct call {
    weir_t *weir;
    const char *address;
    pthread_barrier_t *start;
    int peer;
};

static void *call_at_the_start(void *argument)
{
    struct call *call = argument;

    pthread_barrier_wait(call->start);
    CHECK_OK(weir_connect(call->weir, call->address, PATIENCE, &call->peer));
    return NULL;
}

enum { BY_PORT, BY_WORD };

/* Two threads on each side, so that calls also race with others in the same direction. */
static void connect_both_ways_at_once(struct role *role)
{
    for (int round = 0; round < SCALED(40); round++) {
        struct party sides[] = {server_open(role, NULL), server_open(role, NULL)};
        struct call calls[4];
        pthread_t threads[COUNT_OF(calls)];
        pthread_barrier_t start;

        for (int i = 0; i < 2 && role->variant == BY_WORD; i++) CHECK_OK(weir_address(sides[i].weir, sides[i].address));
        pthread_barrier_init(&start, NULL, COUNT_OF(calls));
        for (size_t i = 0; i < COUNT_OF(calls); i++) {
            calls[i] = (struct call){sides[i % 2].weir, sides[1 - i % 2].address, &start, 0};
            threads[i] = thread_start(call_at_the_start, &calls[i]);
        }
        for (size_t i = 0; i < COUNT_OF(calls); i++) thread_join(threads[i]);
        pthread_barrier_destroy(&start);

        struct end ends[] = {party_accept(&sides[0]), party_accept(&sides[1])};
        for (size_t i = 0; i < COUNT_OF(calls); i++) CHECK_EQUAL(calls[i].peer, ends[i % 2].peer);
        check_tie_works((struct tie){ends[0], ends[1]});
        for (int i = 0; i < 2; i++) expect_no_event(sides[i].weir);
        for (int i = 0; i < 2; i++) party_close(&sides[i]);
    }
}

static void a_server_listens_at_several_addresses(struct role *role)
{
    struct party first = server_open(role, NULL), second = first;

    party_listen(&second, "127.0.0.2", "127.0.0.2");
    check_client_is_served(role, NULL, &first);
    check_client_is_served(role, NULL, &second);
    party_close(&first);
}

static void a_runtime_that_calls_itself_gets_its_own_rank(struct role *role)
{
    struct party party = server_open(role, NULL);
    int peer;

    CHECK_OK(weir_connect(party.weir, party.address, PATIENCE, &peer));
    CHECK_EQUAL(peer, 0);
    expect_no_event(party.weir);
    party_close(&party);
}

static void a_rank_is_reached_as_a_rank_and_clients_come_after_the_ranks(struct role *role)
{
    struct party rank = {.weir = role->weir, .lane = role_lane(role, 0, WEIR_PRIORITY_HIGH)};
    char other[WEIR_ADDRESS_SIZE];
    int peer;

    party_listen(&rank, "127.0.0.1", "127.0.0.1");
    role->board[BOARD_FIRST_FREE + role->index] = (uint64_t)rank.port;
    meet(role);
    snprintf(other, sizeof other, "127.0.0.1:%d", (int)role->board[BOARD_FIRST_FREE + role->peer]);
    CHECK_OK(weir_connect(rank.weir, other, PATIENCE, &peer));
    CHECK_EQUAL(peer, role->peer);
    meet(role);
    expect_no_event(rank.weir);
    check_client_is_served(role, NULL, &rank);
    CHECK_STATUS(weir_peer_status(rank.weir, role->count, NULL, 0), WEIR_ERR_PEER_LOST);
}

const struct scenario connecting_scenarios[] = {
    {ALONE(a_client_connects_by_host_and_port)},
    {ALONE(a_client_connects_by_address_word)},
    {ALONE(a_peer_keeps_its_number_by_every_way_to_it)},
    {"two_that_call_each_others_ports_at_once_become_one_pair", connect_both_ways_at_once, .roles = 1,
     .starts_closed = true, .variant = BY_PORT},
    {"two_that_call_each_others_words_at_once_become_one_pair", connect_both_ways_at_once, .roles = 1,
     .starts_closed = true, .variant = BY_WORD},
    {ALONE(a_server_listens_at_several_addresses)},
    {ALONE(a_runtime_that_calls_itself_gets_its_own_rank)},
    {SCENARIO(a_rank_is_reached_as_a_rank_and_clients_come_after_the_ranks)},
    {0},
};
