/* Who gets in, and where a server may listen. These run in a network of their own. */
#include "service/groups.h"

#define KEY "WEIR_KEY=correct-horse-battery"
#define OTHER_KEY "WEIR_KEY=correct-horse-batterz"

static void require_own_network(void)
{
    if (!getenv("IS_ISOLATED")) skip_because("it needs a network of its own; run it through ctest");
}

static void a_client_with_the_key_gets_in_by_every_way(struct role *role)
{
    require_own_network();
    struct party server = server_open(role, KEY);

    check_client_is_served(role, KEY, &server);
    party_listen(&server, "", "127.0.0.1");
    check_client_is_served(role, KEY, &server);
    CHECK_OK(weir_address(server.weir, server.address));
    check_client_is_served(role, KEY, &server);
    CHECK_EQUAL(weir_stray_count(server.weir), 0);
    party_close(&server);
}

static void a_name_and_ipv6_serve_as_hosts(struct role *role)
{
    require_own_network();
    if (access("/proc/net/if_inet6", F_OK) != 0) skip_because("this kernel has no IPv6");
    struct party server = party_open(role, NULL);

    party_listen(&server, "localhost", "localhost");
    check_client_is_served(role, NULL, &server);
    party_listen(&server, "[::1]", "[::1]");
    check_client_is_served(role, NULL, &server);
    party_close(&server);
}

static void check_keys_clash(const struct role *role, const char *server_key, const char *client_key, const char *why)
{
    require_own_network();
    struct party server = server_open(role, server_key), client = party_open(role, client_key);
    char word[WEIR_ADDRESS_SIZE];

    CHECK_OK(weir_address(server.weir, word));
    expect_connect_fails(&client, server.address, WEIR_ERR_UNREACHABLE, why);
    expect_connect_fails(&client, word, WEIR_ERR_UNREACHABLE, why);
    AWAIT(weir_stray_count(server.weir) == 2);
    expect_no_event(server.weir);
    CHECK_STATUS(weir_peer_status(server.weir, 1, NULL, 0), WEIR_ERR_INVALID);
    check_client_is_served(role, server_key, &server);
    party_close(&client);
    party_close(&server);
}

static void a_wrong_key_is_turned_away(struct role *role)
{
    check_keys_clash(role, KEY, OTHER_KEY, "WEIR_KEY differs");
}

static void a_client_without_the_key_is_turned_away(struct role *role)
{
    check_keys_clash(role, KEY, NULL, "this process has none");
}

static void a_client_with_a_key_does_not_trust_a_server_without(struct role *role)
{
    check_keys_clash(role, NULL, KEY, "it has none");
}

static void without_a_key_only_loopback_may_be_listened_at(struct role *role)
{
    static const char *const addresses[] = {":0", "*:0", "0.0.0.0:0", "[::]:0", "192.0.2.1:0"};

    require_own_network();
    struct party server = party_open(role, NULL);
    for (size_t i = 0; i < COUNT_OF(addresses); i++) {
        int port = -1;

        CHECK_STATUS(weir_listen(server.weir, addresses[i], &port), WEIR_ERR_INVALID);
        CHECK_CONTAINS(weir_last_error(), "needs WEIR_KEY");
        CHECK_EQUAL(port, 0);
    }
    party_close(&server);
}

static void a_word_never_leads_to_the_next_owner_of_its_port(struct role *role)
{
    static const char settings[] = KEY " WEIR_TCP_PORTS=5000";

    require_own_network();
    struct party first = party_open(role, settings), second = party_open(role, settings);
    struct party client = party_open(role, KEY);
    CHECK_OK(weir_address(first.weir, first.address));
    check_client_is_served(role, KEY, &first);
    party_close(&first);
    expect_connect_fails(&client, first.address, WEIR_ERR_PEER_LOST, "closed or died");

    CHECK_OK(weir_address(second.weir, second.address));
    expect_connect_fails(&client, first.address, WEIR_ERR_PEER_LOST, "another process answered");
    expect_no_event(second.weir);
    party_close(&client);
    party_close(&second);
}

static void a_server_that_restarts_at_its_port_is_a_new_peer(struct role *role)
{
    require_own_network();
    struct party server = server_open(role, NULL), client = party_open(role, NULL);
    struct tie before = tie_up(&server, &client);

    party_close(&server);
    expect_event(before.client, WEIR_EVENT_LEFT);
    struct party successor = party_open(role, NULL);
    CHECK_OK(weir_listen(successor.weir, server.address, NULL));
    memcpy(successor.address, server.address, sizeof successor.address);
    struct tie after = tie_up(&successor, &client);
    CHECK(after.client.peer > before.client.peer);
    check_tie_works(after);
    expect_lost(before.client, "closed its runtime");
    party_close(&client);
    party_close(&successor);
}

const struct scenario key_scenarios[] = {
    {ALONE(a_client_with_the_key_gets_in_by_every_way)},
    {ALONE(a_name_and_ipv6_serve_as_hosts)},
    {ALONE(a_wrong_key_is_turned_away)},
    {ALONE(a_client_without_the_key_is_turned_away)},
    {ALONE(a_client_with_a_key_does_not_trust_a_server_without)},
    {ALONE(without_a_key_only_loopback_may_be_listened_at)},
    {ALONE(a_word_never_leads_to_the_next_owner_of_its_port)},
    {ALONE(a_server_that_restarts_at_its_port_is_a_new_peer)},
    {0},
};
