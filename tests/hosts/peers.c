/* The steps that tests between hosts share, on the public interface. */
#include "hosts/groups.h"

void pair_open(struct role *role, int links, const char *settings)
{
    if (role->index == 0) host_pair_create(links);
    host_enter(role, role->index);
    settings_export(PAIR_ROOT);
    CHECK_OK(role_open(role, settings));
    meet(role);
}

weir_lane_t *pair_connect(struct role *role, int links, const char *settings)
{
    pair_open(role, links, settings);
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    exchange(lane, role->peer, 0, SMALL);
    AWAIT(paths_up(role->weir, role->peer) == links);
    meet(role);
    return lane;
}

weir_t *open_alone(const struct role *role, const char *settings)
{
    char all[256];
    weir_t *weir;

    snprintf(all, sizeof all, "%s WEIR_RANK=0 WEIR_SIZE=1", settings ? settings : "");
    CHECK_OK(role_open_another(role, all, &weir));
    return weir;
}

int join_at(const struct role *role, const char *address)
{
    weir_event_t event;

    if (role->index == CLIENT) CHECK_OK(weir_connect(role->weir, address, PATIENCE, &(int){0}));
    CHECK_OK(weir_next_event(role->weir, PATIENCE, &event));
    CHECK_EQUAL(event.kind, WEIR_EVENT_JOINED);
    return event.peer;
}

void share_address(const struct role *role, char address[WEIR_ADDRESS_SIZE])
{
    if (role->index == SERVER) {
        memset(address, 0, WEIR_ADDRESS_SIZE);
        CHECK_OK(weir_address(role->weir, address));
        for (size_t i = 0; i < WEIR_ADDRESS_SIZE; i++) role->board[i] = (unsigned char)address[i];
    }
    meet(role);
    for (size_t i = 0; i < WEIR_ADDRESS_SIZE; i++) address[i] = (char)role->board[i];
}

int paths_up(weir_t *weir, int peer)
{
    weir_path_t path;
    int count = 0;

    for (size_t i = 0; weir_peer_path(weir, peer, i, &path) == WEIR_OK; i++) count += path.is_up;
    return count;
}

weir_path_t path_by_link(weir_t *weir, int peer, int link)
{
    weir_path_t path;
    char name[sizeof path.interface];

    snprintf(name, sizeof name, "eth%d", link);
    for (size_t i = 0; weir_peer_path(weir, peer, i, &path) == WEIR_OK; i++)
        if (strcmp(path.interface, name) == 0) return path;
    FAIL("peer %d has no path by %s", peer, name);
}

void check_peer(weir_t *weir, int peer, weir_status_t status, const char *part)
{
    char text[1024];
    weir_status_t found = weir_peer_status(weir, peer, text, sizeof text);

    CHECK_THAT(found == status, "\"%s\", not \"%s\": %s", weir_strerror(found), weir_strerror(status), text);
    CHECK_CONTAINS(text, part);
}

void check_within(int64_t start, int64_t limit)
{
    int64_t taken = now() - start;

    CHECK_THAT(taken <= limit, "it took %.2f s, and may take %.2f s", (double)taken / SECOND, (double)limit / SECOND);
}
