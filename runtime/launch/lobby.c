/* Listens at WEIR_ROOT, and sifts the job's ranks from strays in a fixed amount of memory. */
#include "runtime/launch/lobby.h"

#include "runtime/base/local_socket.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>

/* In a full lobby, a caller that has had this long makes room. Any less, and a large job would push out its own. */
#define LOBBY_GRACE (500 * MILLISECOND)
/* How often the clock is looked at while callers wait, or the port is to be taken back. */
#define LOBBY_TICK (5 * MILLISECOND)

/* ---- The port ---- */

static void lobby_shut_doors(struct lobby *lobby)
{
    while (lobby->door_count) local_close(lobby->doors[--lobby->door_count]);
}

/* /etc/hosts may give an address twice, and the second listener would find the port in use. */
static bool address_is_repeated(const struct addrinfo *list, const struct addrinfo *address)
{
    for (; list != address; list = list->ai_next)
        if (list->ai_addrlen == address->ai_addrlen && memcmp(list->ai_addr, address->ai_addr, list->ai_addrlen) == 0)
            return true;
    return false;
}

/* 0, or why not. */
static int lobby_open_door(struct lobby *lobby, const struct addrinfo *address)
{
    int door = root_socket(address);
    if (door < 0) return errno;
    if (address->ai_family == AF_INET6) setsockopt(door, IPPROTO_IPV6, IPV6_V6ONLY, &(int){1}, sizeof(int));
    if (bind(door, address->ai_addr, address->ai_addrlen) != 0 || listen(door, SOMAXCONN) != 0) {
        int error = errno;
        local_close(door);
        return error;
    }
    char text[ROOT_ADDRESS_SIZE];
    root_address_text(address, text);
    size_t length = lobby->door_count ? strlen(lobby->where) : 0;
    snprintf(lobby->where + length, sizeof lobby->where - length, "%s%s", length ? ", " : "", text);
    lobby->doors[lobby->door_count++] = door;
    return 0;
}

/* On all the addresses that are this host's, or on none. 0, or why not. */
static int lobby_open_doors(struct lobby *lobby)
{
    const struct addrinfo *list = lobby->call.addresses;
    for (const struct addrinfo *next = list; next && lobby->door_count < LOBBY_DOORS; next = next->ai_next) {
        int error = address_is_repeated(list, next) ? 0 : lobby_open_door(lobby, next);
        if (!error || error == EADDRNOTAVAIL || error == EAFNOSUPPORT) continue;
        lobby_shut_doors(lobby);
        return error;
    }
    if (!lobby->door_count) return EADDRNOTAVAIL;
    lobby->doors_moved = clock_now();
    return 0;
}

static weir_status_t lobby_explain_doors(const struct lobby *lobby, int error)
{
    const struct root_call *call = &lobby->call;
    const char *root = lobby->meeting->settings->root;
    if (!call->addresses) return error_set(WEIR_ERR_UNREACHABLE, "rank 0 cannot listen at %s: %s", root, call->tried);
    if (error == EADDRINUSE)
        return error_set(WEIR_ERR_UNREACHABLE, "rank 0 cannot listen at %s: the port is in use%s%s", root,
                         *call->heard ? "; " : "", call->heard);
    if (error == EADDRNOTAVAIL)
        return error_set(
            WEIR_ERR_UNREACHABLE,
            "rank 0 cannot listen at %s, which is not an address of its host; if that address is forwarded "
            "here, give rank 0 WEIR_ROOT=%s",
            root, strrchr(root, ':'));
    errno = error;
    return error_set(WEIR_ERR_SYSTEM, "rank 0 cannot listen at %s: %m", root);
}

weir_status_t lobby_open(struct lobby *lobby, struct meeting *meeting)
{
    lobby->meeting = meeting;
    lobby->door_count = 0;
    for (size_t i = 0; i < LOBBY_SEATS; i++) lobby->seats[i].line.socket = -1;
    weir_status_t status = root_call_init(&lobby->call, meeting);
    while (status == WEIR_OK) {
        root_call_resolve(&lobby->call);
        int error = lobby_open_doors(lobby);
        if (!error) break;
        if (error != EADDRINUSE && error != EADDRNOTAVAIL) return lobby_explain_doors(lobby, error);
        /* Whoever has the port is either asked to stand aside, or found to be a second rank 0. */
        status = root_call_dial(&lobby->call);
        line_close(&lobby->call.line);
        if (status == WEIR_ERR_TIMEOUT) status = WEIR_OK;
        /* At once, ahead of the runtimes that have stood aside and are watching the port. */
        if (status == WEIR_OK && lobby->call.was_sent_elsewhere && !lobby_open_doors(lobby)) break;
        if (status == WEIR_OK && !root_call_pause(&lobby->call)) status = lobby_explain_doors(lobby, error);
    }
    return status;
}

void lobby_stand_aside(struct lobby *lobby)
{
    if (!lobby->door_count || clock_now() - lobby->doors_moved < ROOT_TENURE) return;
    lobby_shut_doors(lobby);
    lobby->doors_moved = clock_now();
}

/* ---- The callers ---- */

static void lobby_turn_away(struct lobby *lobby, struct lobby_seat *seat)
{
    if (seat->line.socket < 0) return;
    line_close(&seat->line);
    lobby->meeting->strays++;
}

void lobby_close(struct lobby *lobby)
{
    lobby_shut_doors(lobby);
    for (size_t i = 0; i < LOBBY_SEATS; i++) lobby_turn_away(lobby, &lobby->seats[i]);
    root_call_release(&lobby->call);
}

/* NULL if there is nobody. */
static struct lobby_seat *lobby_eldest(struct lobby *lobby)
{
    struct lobby_seat *eldest = NULL;
    for (struct lobby_seat *seat = lobby->seats; seat < lobby->seats + LOBBY_SEATS; seat++)
        if (seat->line.socket >= 0 && (!eldest || seat->since < eldest->since)) eldest = seat;
    return eldest;
}

/* The seat for the next caller, which may have to be cleared first; or NULL. */
static struct lobby_seat *lobby_vacancy(struct lobby *lobby)
{
    for (struct lobby_seat *seat = lobby->seats; seat < lobby->seats + LOBBY_SEATS; seat++)
        if (seat->line.socket < 0) return seat;
    struct lobby_seat *eldest = lobby_eldest(lobby);
    return clock_now() - eldest->since >= LOBBY_GRACE ? eldest : NULL;
}

size_t lobby_watches(struct lobby *lobby, struct pollfd watches[LOBBY_WATCHES], int64_t *deadline)
{
    size_t count = 0;
    for (const struct lobby_seat *seat = lobby->seats; seat < lobby->seats + LOBBY_SEATS; seat++)
        if (seat->line.socket >= 0) watches[count++] = (struct pollfd){.fd = seat->line.socket, .events = POLLIN};
    int64_t tick = clock_now() + LOBBY_TICK;
    if ((count || !lobby->door_count) && tick < *deadline) *deadline = tick;
    if (lobby_vacancy(lobby))
        for (size_t i = 0; i < lobby->door_count; i++)
            watches[count++] = (struct pollfd){.fd = lobby->doors[i], .events = POLLIN};
    return count;
}

/* At most a lobbyful at a time, so that a flood of callers leaves time for the rest. */
static weir_status_t lobby_let_in(struct lobby *lobby, int door)
{
    struct lobby_seat *seat;
    for (size_t i = 0; i < LOBBY_SEATS && (seat = lobby_vacancy(lobby)); i++) {
        if (!meeting_await(door, POLLIN, 0)) break; /* With no descriptor left, accept fails even if nobody calls. */
        int socket = local_accept(door);
        if (socket >= 0) {
            lobby_turn_away(lobby, seat);
            line_open(&seat->line, socket, LINE_OF_ROOT, lobby->meeting->settings->channel.key);
            seat->since = clock_now();
            continue;
        }
        /* accept(2) also passes on the network's errors, which concern that caller alone. */
        if (errno != EMFILE && errno != ENFILE && errno != ENOMEM && errno != ENOBUFS) break;
        struct lobby_seat *eldest = lobby_eldest(lobby);
        if (!eldest)
            return error_set(WEIR_ERR_SYSTEM, "rank 0 cannot take the calls of %d ranks: %m", lobby->meeting->size);
        if (clock_now() - eldest->since < LOBBY_GRACE) {
            meeting_await(eldest->line.socket, POLLIN, clock_now() + LOBBY_TICK); /* The door stays ready meanwhile. */
            break;
        }
        lobby_turn_away(lobby, eldest);
    }
    return WEIR_OK;
}

weir_status_t lobby_serve(struct lobby *lobby, struct line *caller)
{
    caller->socket = -1;
    int64_t now = clock_now();
    for (struct lobby_seat *seat = lobby->seats; seat < lobby->seats + LOBBY_SEATS; seat++) {
        if (seat->line.socket < 0) continue;
        enum line_news news = line_read(&seat->line);
        if (news == LINE_MEMO && memo_kind_of(&seat->line.memo) == MEMO_INTRODUCTION) {
            *caller = seat->line;
            seat->line.socket = -1;
            line_close(&seat->line);
            return WEIR_OK;
        }
        bool is_proving = news == LINE_SILENT || news == LINE_GREETED;
        if (!is_proving || now - seat->since >= LINE_PROOF_TIME) lobby_turn_away(lobby, seat);
    }
    if (!lobby->door_count && now - lobby->doors_moved >= ROOT_ABSENCE) lobby_open_doors(lobby);
    weir_status_t status = WEIR_OK;
    for (size_t i = 0; i < lobby->door_count && status == WEIR_OK; i++) status = lobby_let_in(lobby, lobby->doors[i]);
    return status;
}
