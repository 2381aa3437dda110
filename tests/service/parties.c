/* Opens runtimes outside any job, ties them together, and checks what they say of each other. */
#include "service/parties.h"

#include <arpa/inet.h>
#include <dirent.h>
#include <malloc.h>

struct party party_open(const struct role *role, const char *settings)
{
    struct party party = {0};
    char all[256];

    snprintf(all, sizeof all, "WEIR_RANK=0 WEIR_SIZE=1%s%s", settings ? " " : "", settings ? settings : "");
    CHECK_OK(role_open_another(role, all, &party.weir));
    CHECK_OK(weir_lane_open(party.weir, 0, WEIR_PRIORITY_HIGH, &party.lane));
    return party;
}

void party_listen(struct party *party, const char *host, const char *host_to_dial)
{
    snprintf(party->address, sizeof party->address, "%s:0", host);
    CHECK_OK(weir_listen(party->weir, party->address, &party->port));
    snprintf(party->address, sizeof party->address, "%s:%d", host_to_dial, party->port);
}

struct party server_open(const struct role *role, const char *settings)
{
    struct party server = party_open(role, settings);

    party_listen(&server, "127.0.0.1", "127.0.0.1");
    return server;
}

void party_close(const struct party *party)
{
    CHECK_OK(weir_close(party->weir, PATIENCE));
}

void party_abandon(const struct party *party)
{
    CHECK_EITHER(weir_close(party->weir, PATIENCE), WEIR_OK, WEIR_ERR_PEER_LOST);
}

struct end party_accept(const struct party *party)
{
    weir_event_t event = next_event(party->weir);

    CHECK_EQUAL(event.kind, WEIR_EVENT_JOINED);
    CHECK(event.peer >= weir_size(party->weir));
    return (struct end){party->weir, party->lane, event.peer};
}

struct end party_connect(const struct party *party, const char *address)
{
    int peer;

    CHECK_OK(weir_connect(party->weir, address, PATIENCE, &peer));
    struct end end = party_accept(party);
    CHECK_EQUAL(end.peer, peer);
    return end;
}

struct tie tie_up(const struct party *server, const struct party *client)
{
    struct end client_end = party_connect(client, server->address);

    return (struct tie){party_accept(server), client_end};
}

struct end tie_roles(const struct role *role, const char *settings, struct party *party)
{
    char address[32];

    *party = (role->index == SERVER ? server_open : party_open)(role, settings);
    if (role->index == SERVER) role->board[BOARD_PORT] = (uint64_t)party->port;
    meet_quietly(role);
    snprintf(address, sizeof address, "127.0.0.1:%d", (int)role->board[BOARD_PORT]);
    struct end end = role->index == SERVER ? party_accept(party) : party_connect(party, address);
    meet_quietly(role);
    return end;
}

/* It asks after both ends in turn, which serves runtimes that have no progress threads too. */
void pass_message(struct end from, struct end to, size_t length)
{
    struct operation *receive = start_receive(to.lane, to.peer, MARKER_TAG, length);
    struct operation *send = start_send(from.lane, from.peer, MARKER_TAG, length, length);

    AWAIT((int)operation_goes_on(send) + (int)operation_goes_on(receive) == 0);
    finish_send(send);
    finish_receive(receive, to.peer, MARKER_TAG, length, length);
}

void check_tie_works(struct tie tie)
{
    pass_message(tie.client, tie.server, SMALL);
    pass_message(tie.server, tie.client, SMALL);
    pass_message(tie.client, tie.server, LARGE);
    pass_message(tie.server, tie.client, LARGE);
}

void check_client_is_served(const struct role *role, const char *settings, const struct party *server)
{
    struct party client = party_open(role, settings);
    struct tie tie = tie_up(server, &client);

    check_tie_works(tie);
    party_close(&client);
    expect_event(tie.server, WEIR_EVENT_LEFT);
}

weir_event_t next_event(weir_t *weir)
{
    weir_event_t event;

    CHECK_OK(weir_next_event(weir, PATIENCE, &event));
    return event;
}

void expect_event(struct end end, weir_event_kind_t kind)
{
    weir_event_t event = next_event(end.weir);

    CHECK_EQUAL(event.kind, kind);
    CHECK_EQUAL(event.peer, end.peer);
}

void expect_no_event(weir_t *weir)
{
    CHECK_STATUS(weir_next_event(weir, 0, &(weir_event_t){0}), WEIR_ERR_TIMEOUT);
}

void expect_lost(struct end end, const char *part)
{
    char reason[512];

    CHECK_STATUS(weir_peer_status(end.weir, end.peer, reason, sizeof reason), WEIR_ERR_PEER_LOST);
    CHECK_CONTAINS(reason, part);
    CHECK_STATUS(weir_send(end.lane, end.peer, 0, NULL, 0), WEIR_ERR_PEER_LOST);
    CHECK_STATUS(weir_recv(end.lane, end.peer, WEIR_ANY_TAG, NULL, 0, NULL), WEIR_ERR_PEER_LOST);
    CHECK_STATUS(weir_peer_path(end.weir, end.peer, 0, &(weir_path_t){0}), WEIR_ERR_INVALID);
}

void expect_connect_fails(const struct party *party, const char *address, weir_status_t status, const char *part)
{
    int peer = 0;

    CHECK_STATUS(weir_connect(party->weir, address, PATIENCE, &peer), status);
    CHECK_CONTAINS(weir_last_error(), part);
    CHECK_STATUS(weir_recv(party->lane, peer, 0, NULL, 0, NULL), WEIR_ERR_INVALID);
    expect_no_event(party->weir);
}

int mute_port_open(bool listens, char address[WEIR_ADDRESS_SIZE])
{
    struct sockaddr_in name = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    CHECK(descriptor >= 0 && bind(descriptor, (struct sockaddr *)&name, sizeof name) == 0);
    CHECK(getsockname(descriptor, (struct sockaddr *)&name, &(socklen_t){sizeof name}) == 0);
    CHECK(!listens || listen(descriptor, 8) == 0);
    snprintf(address, WEIR_ADDRESS_SIZE, "127.0.0.1:%d", ntohs(name.sin_port));
    return descriptor;
}

size_t heap_in_use(void)
{
#if SANITIZED
    extern size_t __sanitizer_get_current_allocated_bytes(void);
    return __sanitizer_get_current_allocated_bytes();
#else
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
#endif
}

size_t descriptors_in_use(void)
{
    DIR *directory = opendir("/proc/self/fd");
    size_t count = 0;

    CHECK(directory);
    while (readdir(directory)) count++;
    closedir(directory);
    return count;
}
