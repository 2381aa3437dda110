/* The allgather of WEIR_ROOT on rank 0: seats the ranks that the lobby lets through, and sends each the table. */
#include "runtime/launch/lobby.h"

#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

struct root_seat {
    struct line line;
    bool has_entry; /* In this round. */
};

struct root {
    struct meeting *meeting;
    struct lobby lobby;
    int epoll; /* The seats' lines, by rank. */
    char *table;
    size_t entry_size;
    int absent;               /* Ranks without an entry. */
    char misdirected[160];    /* The latest rank that asked for another runtime, as part of a sentence. */
    struct root_seat seats[]; /* By rank. */
};

static void root_send_failure(struct line *line, weir_status_t status)
{
    struct memo memo = {0};
    memo.status = htole32(status);
    snprintf(memo.reason, sizeof memo.reason, "%s", weir_last_error());
    line_send(line, MEMO_FAILURE, &memo, 0);
}

static weir_status_t root_explain_absence(const struct root *root)
{
    const struct meeting *meeting = root->meeting;
    struct absentees absentees = {0};
    for (int rank = 1; rank < meeting->size; rank++)
        if (!root->seats[rank].has_entry) absentees_add(&absentees, rank);
    weir_status_t status = absentees_report(&absentees, meeting);
    if (meeting->round) return status;
    char strays[96] = "";
    if (meeting->strays) snprintf(strays, sizeof strays, "; %" PRIu64 " calls did not prove WEIR_KEY", meeting->strays);
    return error_set(status, "%s; rank 0 listened on %s%s%s", weir_last_error(), root->lobby.where, root->misdirected,
                     strays);
}

static void root_vacate(struct root *root, int rank)
{
    struct root_seat *seat = &root->seats[rank];
    if (seat->line.socket < 0) return;
    /* Closing is not enough while a forked child has a copy. */
    epoll_ctl(root->epoll, EPOLL_CTL_DEL, seat->line.socket, NULL);
    line_close(&seat->line);
    root->absent += seat->has_entry;
    seat->has_entry = false;
}

/* Until the first table has gone out, a rank may leave and come again. */
static weir_status_t root_hear(struct root *root, int rank)
{
    struct root_seat *seat = &root->seats[rank];
    enum line_news news = seat->line.socket < 0 ? LINE_SILENT : line_read(&seat->line);
    if (news == LINE_SILENT) return WEIR_OK;
    if (news == LINE_MEMO && memo_kind_of(&seat->line.memo) == MEMO_ENTRY && !seat->has_entry) {
        memcpy(root->table + (size_t)rank * root->entry_size, seat->line.memo.entry, root->entry_size);
        seat->has_entry = true;
        root->absent--;
        return WEIR_OK;
    }
    if (news == LINE_MEMO && root->absent) root_send_failure(&seat->line, root_explain_absence(root));
    if (!root->meeting->round) {
        root_vacate(root, rank);
        return WEIR_OK;
    }
    return error_set(WEIR_ERR_UNREACHABLE, "rank %d %s while the job was assembling", rank,
                     news == LINE_MEMO     ? "reached its WEIR_OPEN_TIMEOUT"
                     : news == LINE_CLOSED ? "died"
                                           : "sent what was altered on the way");
}

static void root_send_elsewhere(struct root *root, struct line *caller)
{
    struct memo memo = {0};
    char title[sizeof memo.title];
    memo_quote(caller->memo.title, title, sizeof title);
    snprintf(root->misdirected, sizeof root->misdirected, "; rank %u asked for the runtime %s, so check WEIR_NAME",
             le32toh(caller->memo.rank), title);
    lobby_stand_aside(&root->lobby);
    memcpy(memo.title, root->meeting->title, sizeof memo.title);
    line_send(caller, MEMO_ELSEWHERE, &memo, 0);
}

static weir_status_t root_seat_caller(struct root *root, struct line *caller)
{
    uint32_t rank = le32toh(caller->memo.rank), size = le32toh(caller->memo.size);
    if (size != (uint32_t)root->meeting->size || rank >= size)
        return error_set(WEIR_ERR_INVALID, "rank %u has WEIR_SIZE=%u, but rank 0 has %d", rank, size,
                         root->meeting->size);
    struct root_seat *seat = &root->seats[rank];
    if (seat->line.socket >= 0 && meeting_await(seat->line.socket, POLLRDHUP, 0)) root_vacate(root, (int)rank);
    if (rank == 0 || seat->line.socket >= 0)
        return error_set(WEIR_ERR_INVALID, "two processes have WEIR_RANK=%u", rank);
    if (epoll_ctl(root->epoll, EPOLL_CTL_ADD, caller->socket, &(struct epoll_event){EPOLLIN, {.u32 = rank}}) != 0)
        return error_set(WEIR_ERR_SYSTEM, "rank 0 cannot watch rank %u: %m", rank);
    line_send(caller, MEMO_WELCOME, NULL, 0);
    seat->line = *caller;
    caller->socket = -1;
    return WEIR_OK;
}

static weir_status_t root_admit(struct root *root)
{
    struct line caller;
    weir_status_t status = lobby_serve(&root->lobby, &caller);
    if (caller.socket < 0) return status;
    if (strncmp(caller.memo.title, root->meeting->title, sizeof caller.memo.title) != 0)
        root_send_elsewhere(root, &caller);
    else
        status = root_seat_caller(root, &caller);
    if (status != WEIR_OK) root_send_failure(&caller, status);
    line_close(&caller);
    return status;
}

static weir_status_t root_step(struct root *root)
{
    bool is_admitting = !root->meeting->round;
    int64_t deadline = root->meeting->deadline;
    struct pollfd watches[1 + LOBBY_WATCHES] = {{.fd = root->epoll, .events = POLLIN}};
    size_t count = 1 + (is_admitting ? lobby_watches(&root->lobby, watches + 1, &deadline) : 0);
    int64_t left = deadline - clock_now();
    struct timespec timeout = timespec_of(left > 0 ? left : 0);
    if (ppoll(watches, count, &timeout, NULL) < 0 && errno != EINTR)
        return error_set(WEIR_ERR_SYSTEM, "rank 0 cannot wait for the ranks: %m");

    weir_status_t status = WEIR_OK;
    struct epoll_event events[64];
    int ready = epoll_wait(root->epoll, events, count_of(events), 0);
    for (int i = 0; i < ready && status == WEIR_OK; i++) status = root_hear(root, (int)events[i].data.u32);
    return status == WEIR_OK && is_admitting && root->absent ? root_admit(root) : status;
}

static weir_status_t root_gather(struct root *root)
{
    weir_status_t status = WEIR_OK;
    while (root->absent && status == WEIR_OK) {
        status = root_step(root);
        if (status == WEIR_OK && root->absent && clock_now() >= root->meeting->deadline)
            status = root_explain_absence(root);
    }
    /* Before anyone is answered, so that a rank's next open cannot reach it. */
    lobby_close(&root->lobby);
    return status;
}

static weir_status_t root_open(struct meeting *meeting)
{
    struct root *root = meeting->state = calloc(1, sizeof *root + (size_t)meeting->size * sizeof *root->seats);
    if (!root) return error_set(WEIR_ERR_NO_MEMORY, "no memory for %d ranks", meeting->size);
    root->meeting = meeting;
    root->epoll = -1;
    for (int rank = 0; rank < meeting->size; rank++) root->seats[rank].line.socket = -1;
    weir_status_t status = lobby_open(&root->lobby, meeting);
    if (status != WEIR_OK) return status;
    root->epoll = epoll_create1(EPOLL_CLOEXEC);
    return root->epoll >= 0 ? WEIR_OK : error_set(WEIR_ERR_SYSTEM, "rank 0 cannot watch the ranks: %m");
}

static weir_status_t root_allgather(struct meeting *meeting, char *table, size_t entry_size)
{
    weir_status_t status = meeting->round ? WEIR_OK : root_open(meeting);
    if (status != WEIR_OK) return status;
    struct root *root = meeting->state;
    root->table = table;
    root->entry_size = entry_size;
    root->absent = meeting->size - 1;
    status = root_gather(root);

    size_t size = (size_t)meeting->size * entry_size;
    struct memo memo;
    memo_of_table(&memo, table, size);
    for (struct root_seat *seat = root->seats + 1; seat < root->seats + meeting->size; seat++) {
        seat->has_entry = false;
        if (status == WEIR_OK)
            line_send_table(&seat->line, &memo, table, size, meeting->deadline);
        else if (seat->line.socket >= 0)
            root_send_failure(&seat->line, status);
    }
    return status;
}

static void root_adjourn(struct meeting *meeting)
{
    struct root *root = meeting->state;
    lobby_close(&root->lobby);
    for (int rank = 1; rank < meeting->size; rank++) line_close(&root->seats[rank].line);
    if (root->epoll >= 0) close(root->epoll);
    free(root);
}

const struct meeting_ops root_host_ops = {.allgather = root_allgather, .adjourn = root_adjourn};
