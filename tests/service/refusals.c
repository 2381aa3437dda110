/* Calls that cannot work, and what they say. */
#include "service/groups.h"

#include <limits.h>

static void a_refused_call_names_the_address(struct role *role)
{
    struct party client = party_open(role, NULL);
    char address[WEIR_ADDRESS_SIZE];
    int port = mute_port_open(false, address);

    expect_connect_fails(&client, address, WEIR_ERR_UNREACHABLE, address);
    close(port);
    party_close(&client);
}

static void a_connect_that_gets_no_answer_ends_at_its_timeout(struct role *role)
{
    static const struct {
        const char *settings;
        int64_t timeout;
    } limits[] = {{"WEIR_CONNECT_TIMEOUT=forever", 50 * MILLISECOND}, {"WEIR_CONNECT_TIMEOUT=50ms", WEIR_FOREVER}};
    char address[WEIR_ADDRESS_SIZE];
    int port = mute_port_open(true, address), peer;

    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        struct party client = party_open(role, limits[i].settings);
        int64_t start = now();

        CHECK_STATUS(weir_connect(client.weir, address, limits[i].timeout, &peer), WEIR_ERR_UNREACHABLE);
        CHECK(now() - start >= 50 * MILLISECOND);
        CHECK_CONTAINS(weir_last_error(), "timed out");
        CHECK_STATUS(weir_connect(client.weir, address, 0, &peer), WEIR_ERR_UNREACHABLE);
        expect_no_event(client.weir);
        party_close(&client);
    }
    close(port);
}

static void a_port_that_is_taken_is_refused(struct role *role)
{
    struct party server = party_open(role, NULL);
    int port = mute_port_open(true, server.address);

    CHECK_STATUS(weir_listen(server.weir, server.address, NULL), WEIR_ERR_SYSTEM);
    CHECK_CONTAINS(weir_last_error(), server.address);
    close(port);
    party_close(&server);
}

static void text_that_is_no_address_is_refused(struct role *role)
{
    static const char *const texts[] = {"",     "127.0.0.1", "127.0.0.1:",  "127.0.0.1:65536", "127.0.0.1:-1",
                                        "[::1", "[::1]",     "127.0.0.1:x", "weir1-",          "weir1-!"};
    struct party party = party_open(role, NULL);

    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        CHECK_STATUS(weir_listen(party.weir, texts[i], NULL), WEIR_ERR_INVALID);
        expect_connect_fails(&party, texts[i], WEIR_ERR_INVALID, texts[i]);
    }
    party_close(&party);
}

static void a_damaged_word_is_refused(struct role *role)
{
    struct party server = party_open(role, NULL), client = party_open(role, NULL);
    char *word = server.address;

    CHECK_OK(weir_address(server.weir, word));
    word[20] = word[20] == 'A' ? 'B' : 'A';
    expect_connect_fails(&client, word, WEIR_ERR_INVALID, "weir_address");
    CHECK_OK(weir_address(server.weir, word));
    word[strlen(word) - 4] = '\0';
    expect_connect_fails(&client, word, WEIR_ERR_INVALID, "weir_address");
    party_close(&client);
    party_close(&server);
}

static void null_arguments_are_refused(struct role *role)
{
    struct party party = server_open(role, NULL);
    char word[WEIR_ADDRESS_SIZE];
    weir_event_t event;
    weir_path_t path;
    int number;
    weir_status_t statuses[] = {
        weir_listen(NULL, party.address, &number),
        weir_listen(party.weir, NULL, &number),
        weir_address(NULL, word),
        weir_address(party.weir, NULL),
        weir_connect(NULL, party.address, 0, &number),
        weir_connect(party.weir, NULL, 0, &number),
        weir_connect(party.weir, party.address, 0, NULL),
        weir_evict(NULL, 1),
        weir_next_event(NULL, 0, &event),
        weir_next_event(party.weir, 0, NULL),
        weir_peer_path(NULL, 0, 0, &path),
        weir_peer_path(party.weir, 0, 0, NULL),
    };

    for (size_t i = 0; i < COUNT_OF(statuses); i++)
        CHECK_THAT(statuses[i] == WEIR_ERR_INVALID, "call %zu gave %s", i, weir_strerror(statuses[i]));
    CHECK_EQUAL(weir_stray_count(NULL), 0);
    party_close(&party);
}

static void a_number_that_nobody_has_had_is_refused(struct role *role)
{
    static const int numbers[] = {2, 1 + WEIR_MAX_CLIENTS, INT_MAX, -2, INT_MIN};
    struct party server = server_open(role, NULL), client = party_open(role, NULL);
    struct tie tie = tie_up(&server, &client);

    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        CHECK_STATUS(weir_evict(server.weir, numbers[i]), WEIR_ERR_INVALID);
        CHECK_STATUS(weir_send(server.lane, numbers[i], 0, NULL, 0), WEIR_ERR_INVALID);
        CHECK_STATUS(weir_recv(server.lane, numbers[i], 0, NULL, 0, NULL), WEIR_ERR_INVALID);
        CHECK_STATUS(weir_peer_status(server.weir, numbers[i], NULL, 0), WEIR_ERR_INVALID);
    }
    CHECK_STATUS(weir_evict(server.weir, WEIR_ANY_PEER), WEIR_ERR_INVALID);
    CHECK_STATUS(weir_evict(server.weir, weir_rank(server.weir)), WEIR_ERR_INVALID);
    check_tie_works(tie);
    party_close(&client);
    party_close(&server);
}

static void without_tcp_the_calls_name_the_setting(struct role *role)
{
    struct party server = server_open(role, NULL), party = party_open(role, "WEIR_CHANNELS=sm");

    CHECK_STATUS(weir_listen(party.weir, "127.0.0.1:0", NULL), WEIR_ERR_UNREACHABLE);
    CHECK_CONTAINS(weir_last_error(), "weir_listen needs the tcp channel, but WEIR_CHANNELS");
    CHECK_STATUS(weir_address(party.weir, party.address), WEIR_ERR_UNREACHABLE);
    CHECK_CONTAINS(weir_last_error(), "weir_address needs the tcp channel, but WEIR_CHANNELS");
    expect_connect_fails(&party, server.address, WEIR_ERR_UNREACHABLE, "WEIR_CHANNELS");
    party_close(&party);
    party_close(&server);
}

const struct scenario refusal_scenarios[] = {
    {ALONE(a_refused_call_names_the_address)},
    {ALONE(a_connect_that_gets_no_answer_ends_at_its_timeout)},
    {ALONE(a_port_that_is_taken_is_refused)},
    {ALONE(text_that_is_no_address_is_refused)},
    {ALONE(a_damaged_word_is_refused)},
    {ALONE(null_arguments_are_refused)},
    {ALONE(a_number_that_nobody_has_had_is_refused)},
    {ALONE(without_tcp_the_calls_name_the_setting)},
    {0},
};
