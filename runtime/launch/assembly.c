/* The allgather of WEIR_JOB, on one host: each rank sends its entry to rank 0's socket, and gets the table back. */
#include "runtime/base/error.h"
#include "runtime/base/local_socket.h"
#include "runtime/base/memory.h"
#include "runtime/launch/meeting.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

enum { ASSEMBLY_PROTOCOL = 2, ASSEMBLY_PACKET = 16 * 1024 };

struct assembly {
    const struct meeting *meeting;
    char name[LOCAL_NAME_SIZE];
    int rank, size;
    char *table;
    size_t entry_size;
};

struct introduction {
    uint32_t protocol, entry_size;
    int32_t rank, size;
};

static bool assembly_await(const struct assembly *assembly, int socket, short events)
{
    return meeting_await(socket, events, assembly->meeting->deadline);
}

static bool assembly_send(const struct assembly *assembly, int socket, const void *bytes, size_t size)
{
    for (size_t sent = 0, part; sent < size; sent += part) {
        part = smaller(size - sent, ASSEMBLY_PACKET);
        while (!local_send(socket, (const char *)bytes + sent, part, -1))
            if (errno != EAGAIN || !assembly_await(assembly, socket, POLLOUT)) return false;
    }
    return true;
}

static bool assembly_receive(const struct assembly *assembly, int socket, void *bytes, size_t size)
{
    for (size_t received = 0; received < size;) {
        if (!assembly_await(assembly, socket, POLLIN)) return false;
        ssize_t part = recv(socket, (char *)bytes + received, size - received, 0);
        if (part == 0) errno = ECONNRESET;
        if (part <= 0) return false;
        received += (size_t)part;
    }
    return true;
}

/* Tries to open a socket for as long as it fails with `not_yet`, ever less often. */
static int assembly_open(const struct assembly *assembly, int (*open_socket)(const char *), int not_yet)
{
    for (int64_t since = clock_now();;) {
        int socket = open_socket(assembly->name);
        if (socket >= 0 || (errno != not_yet && errno != EAGAIN)) return socket;
        if (!meeting_pause(assembly->meeting, since, 10 * MILLISECOND)) return errno = ETIMEDOUT, -1;
    }
}

static char *assembly_entry(const struct assembly *assembly, int rank)
{
    return assembly->table + (size_t)rank * assembly->entry_size;
}

static weir_status_t assembly_attend(const struct assembly *assembly)
{
    int socket = assembly_open(assembly, local_connect, ECONNREFUSED);
    if (socket < 0 && errno != ETIMEDOUT) return error_set(WEIR_ERR_SYSTEM, "cannot call rank 0: %m");
    if (socket < 0)
        return error_set(WEIR_ERR_UNREACHABLE, "rank 0 did not open %s within WEIR_OPEN_TIMEOUT", assembly->name);
    struct introduction introduction = {ASSEMBLY_PROTOCOL, (uint32_t)assembly->entry_size, assembly->rank,
                                        assembly->size};
    pid_t pid;
    weir_status_t status = WEIR_OK;
    if (!local_is_same_user(socket, &pid))
        status = error_set(WEIR_ERR_UNREACHABLE, "another user holds %s; choose another WEIR_JOB", assembly->name);
    else if (!assembly_send(assembly, socket, &introduction, sizeof introduction) ||
             !assembly_send(assembly, socket, assembly_entry(assembly, assembly->rank), assembly->entry_size) ||
             !assembly_receive(assembly, socket, assembly->table, (size_t)assembly->size * assembly->entry_size))
        status = error_set(WEIR_ERR_UNREACHABLE, "the job did not assemble at %s: %s", assembly->name,
                           errno == ETIMEDOUT ? "not every rank came within WEIR_OPEN_TIMEOUT"
                                              : "rank 0 died or gave up; its error says why");
    local_close(socket);
    return status;
}

static weir_status_t assembly_explain_absence(const struct assembly *assembly, const int *sockets)
{
    struct absentees absentees = {0};
    for (int rank = 1; rank < assembly->size; rank++)
        if (sockets[rank] < 0) absentees_add(&absentees, rank);
    return absentees_report(&absentees, assembly->meeting);
}

static bool has_hung_up(int socket)
{
    return poll(&(struct pollfd){.fd = socket}, 1, 0) > 0;
}

/* Takes a caller's socket. A stranger, or one that has gone again, is passed over. */
static weir_status_t assembly_admit(const struct assembly *assembly, int socket, int *sockets, int *absent)
{
    struct introduction caller;
    pid_t pid;
    weir_status_t status = WEIR_OK;
    if (!local_is_same_user(socket, &pid) || !assembly_receive(assembly, socket, &caller, sizeof caller)) {
        local_close(socket);
        return WEIR_OK;
    }
    if (caller.protocol != ASSEMBLY_PROTOCOL || caller.entry_size != assembly->entry_size) {
        status = error_set(WEIR_ERR_INVALID, "rank %d runs another version of Weir than " WEIR_VERSION, caller.rank);
    } else if (caller.size != assembly->size || caller.rank <= 0 || caller.rank >= assembly->size) {
        status = error_set(WEIR_ERR_INVALID, "rank %d has WEIR_SIZE=%d, but rank 0 has %d", caller.rank, caller.size,
                           assembly->size);
    } else if (sockets[caller.rank] >= 0 && !has_hung_up(sockets[caller.rank])) {
        status = error_set(WEIR_ERR_INVALID, "two runtimes are rank %d at %s", caller.rank, assembly->name);
    } else if (assembly_receive(assembly, socket, assembly_entry(assembly, caller.rank), assembly->entry_size)) {
        int earlier = sockets[caller.rank];
        *absent -= earlier < 0;
        sockets[caller.rank] = socket;
        socket = earlier;
    }
    local_close(socket);
    return status;
}

static weir_status_t assembly_gather(const struct assembly *assembly, int *sockets)
{
    int listener = assembly_open(assembly, local_listen, EADDRINUSE);
    if (listener < 0 && errno != ETIMEDOUT) return error_set(WEIR_ERR_SYSTEM, "cannot listen for the ranks: %m");
    if (listener < 0) return error_set(WEIR_ERR_UNREACHABLE, "%s is in use; choose another WEIR_JOB", assembly->name);
    weir_status_t status = WEIR_OK;
    for (int absent = assembly->size - 1; absent && status == WEIR_OK;) {
        int socket = assembly_await(assembly, listener, POLLIN) ? local_accept(listener) : -1;
        if (socket >= 0)
            status = assembly_admit(assembly, socket, sockets, &absent);
        else if (errno == ETIMEDOUT)
            status = assembly_explain_absence(assembly, sockets);
        else if (errno != EAGAIN && errno != ECONNABORTED)
            status = error_set(WEIR_ERR_SYSTEM, "rank 0 cannot take the calls of %d ranks: %m", assembly->size);
    }
    /* Before anyone is answered, so that a rank's next open of this name cannot reach it. */
    local_close(listener);
    return status;
}

static weir_status_t assembly_preside(const struct assembly *assembly)
{
    int *sockets = malloc((size_t)assembly->size * sizeof *sockets);
    if (!sockets) return error_set(WEIR_ERR_NO_MEMORY, "no memory for %d ranks", assembly->size);
    memset(sockets, -1, (size_t)assembly->size * sizeof *sockets);
    weir_status_t status = assembly_gather(assembly, sockets);
    for (int rank = 1; rank < assembly->size; rank++) {
        /* A rank that has died since is a lost peer like any other. */
        if (status == WEIR_OK)
            assembly_send(assembly, sockets[rank], assembly->table, (size_t)assembly->size * assembly->entry_size);
        local_close(sockets[rank]);
    }
    free(sockets);
    return status;
}

static weir_status_t assembly_allgather(struct meeting *meeting, char *table, size_t entry_size)
{
    struct assembly assembly = {
        .meeting = meeting, .rank = meeting->rank, .size = meeting->size, .table = table, .entry_size = entry_size};
    snprintf(assembly.name, sizeof assembly.name, "weir/%.32s/%.64s", meeting->settings->job, meeting->title);
    return assembly.rank == 0 ? assembly_preside(&assembly) : assembly_attend(&assembly);
}

const struct meeting_ops assembly_ops = {.allgather = assembly_allgather};
