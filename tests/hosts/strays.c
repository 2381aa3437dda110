/* Callers that do not belong, and peers that speak another version of the protocol. */
#include "hosts/groups.h"

#include <arpa/inet.h>
#include <poll.h>
#include <sys/socket.h>

/* Host 1's ports: the first is its rank's, and the second admits clients. */
enum { RANK_PORT = 5000, CLIENT_PORT = 5001 };

#define CLIENT_ADDRESS "10.0.0.2:5001"

static int socket_for(int port, struct sockaddr_in *address)
{
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    CHECK(fd >= 0 && inet_pton(AF_INET, "10.0.0.2", &address->sin_addr) == 1);
    return fd;
}

static int call_and_say(int port, const void *words, size_t size)
{
    struct sockaddr_in address;
    int fd = socket_for(port, &address);

    CHECK(connect(fd, (struct sockaddr *)&address, sizeof address) == 0);
    CHECK_EQUAL(send(fd, words, size, MSG_NOSIGNAL), size);
    return fd;
}

static void await_hang_up(int fd)
{
    CHECK_EQUAL(poll(&(struct pollfd){.fd = fd, .events = POLLRDHUP}, 1, (int)(PATIENCE / MILLISECOND)), 1);
    close(fd);
}

enum { KINDS_OF_STRAY = 5 };

/* Returns the silent one, which is still waiting. */
static int send_strays(const struct role *role, int port)
{
    static const char request[] = "GET / HTTP/1.1\r\nHost: example\r\n\r\n";
    char noise[1000], address[32];
    int silent = call_and_say(port, "", 0);

    close(call_and_say(port, "", 0));
    await_hang_up(call_and_say(port, request, strlen(request)));
    pattern_fill(noise, sizeof noise, 1);
    await_hang_up(call_and_say(port, noise, sizeof noise));

    weir_t *stranger = open_alone(role, "WEIR_KEY=the-key-of-another-job");
    snprintf(address, sizeof address, "10.0.0.2:%d", port);
    CHECK(weir_connect(stranger, address, PATIENCE, &(int){0}) != WEIR_OK);
    CHECK_CONTAINS(weir_last_error(), "WEIR_KEY");
    CHECK_OK(weir_close(stranger, PATIENCE));
    return silent;
}

/* The ranks make their first contact after the strays, and beside the silent ones. */
static void strays_are_dropped_and_counted_and_harm_nobody(struct role *role)
{
    int silent[2] = {-1, -1};

    pair_open(role, 1, role->index == 1 ? "WEIR_TCP_PORTS=5000 WEIR_CONNECT_TIMEOUT=2s" : NULL);
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    if (role->index == 1) CHECK_OK(weir_listen(role->weir, CLIENT_ADDRESS, NULL));
    meet(role);
    for (int i = 0; i < 2 && role->index == 0; i++) silent[i] = send_strays(role, i ? CLIENT_PORT : RANK_PORT);
    meet(role);
    exchange_all_sizes(lane, role->peer, 1);
    for (int i = 0; i < 2 && role->index == 0; i++) await_hang_up(silent[i]);
    exchange_all_sizes(lane, role->peer, 2);

    CHECK_EQUAL(weir_stray_count(role->weir), role->index == 1 ? 2 * KINDS_OF_STRAY : 0);
    CHECK_STATUS(weir_next_event(role->weir, 0, &(weir_event_t){0}), WEIR_ERR_TIMEOUT);
}

#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define OWN_ORDER "little-endian"
#define OTHER_ORDER "big-endian"
#define OWN_MARK "L"
#define OTHER_MARK "B"
#else
#define OWN_ORDER "big-endian"
#define OTHER_ORDER "little-endian"
#define OWN_MARK "B"
#define OTHER_MARK "L"
#endif

/* One for each round. A greeting begins alike in every version; see docs/network.md. */
static const struct foreigner {
    char greeting[56];
    const char *names;
} foreigners[] = {
    {"WEIR\0\x63" OWN_MARK "\1", "it speaks protocol 99, " OWN_ORDER ", and this process protocol 1, " OWN_ORDER},
    {"WEIR\0\1" OTHER_MARK "\1", "it speaks protocol 1, " OTHER_ORDER ", and this process protocol 1, " OWN_ORDER},
};

static void a_server_of_another_version_or_byte_order_is_refused_with_both_named(struct role *role)
{
    const struct foreigner *foreigner = &foreigners[role->round];

    if (role->index == CLIENT) host_pair_create(1);
    host_enter(role, role->index);
    if (role->index == CLIENT) {
        role->weir = open_alone(role, NULL);
        meet(role);
        CHECK(weir_connect(role->weir, CLIENT_ADDRESS, PATIENCE, &(int){0}) != WEIR_OK);
        CHECK_CONTAINS(weir_last_error(), foreigner->names);
        return;
    }
    struct sockaddr_in address;
    int listener = socket_for(CLIENT_PORT, &address);
    CHECK(bind(listener, (struct sockaddr *)&address, sizeof address) == 0 && listen(listener, 1) == 0);
    meet(role);
    int fd = accept(listener, NULL, NULL);
    CHECK(fd >= 0 && send(fd, foreigner->greeting, sizeof foreigner->greeting, MSG_NOSIGNAL) > 0);
    await_hang_up(fd);
    close(listener);
}

static void a_client_of_another_version_or_byte_order_is_refused_with_both_named(struct role *role)
{
    const struct foreigner *foreigner = &foreigners[role->round];

    if (role->index == CLIENT) host_pair_create(1);
    host_enter(role, role->index);
    if (role->index == SERVER) {
        role->weir = open_alone(role, NULL);
        CHECK_OK(weir_listen(role->weir, CLIENT_ADDRESS, NULL));
    }
    meet(role);
    if (role->index == CLIENT)
        await_hang_up(call_and_say(CLIENT_PORT, foreigner->greeting, sizeof foreigner->greeting));
    meet(role);
    CHECK(role_saw_warning(role, foreigner->names));
    if (role->index == SERVER) CHECK_EQUAL(weir_stray_count(role->weir), 1);
}

const struct scenario stray_scenarios[] = {
    {ON_HOSTS(strays_are_dropped_and_counted_and_harm_nobody)},
    {ON_HOSTS(a_server_of_another_version_or_byte_order_is_refused_with_both_named), .rounds = COUNT_OF(foreigners)},
    {ON_HOSTS(a_client_of_another_version_or_byte_order_is_refused_with_both_named), .rounds = COUNT_OF(foreigners)},
    {0},
};
