/* What the ways of starting a job share, and the one that needs nothing else: the program's own allgather. */
#include "runtime/launch/meeting.h"

#include "runtime/base/error.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

enum { ABSENTEES_NAMED = 8 };

bool meeting_await(int socket, short events, int64_t deadline)
{
    for (;;) {
        int64_t left = deadline - clock_now();
        struct timespec timeout = timespec_of(left > 0 ? left : 0);
        int ready = ppoll(&(struct pollfd){.fd = socket, .events = events}, 1, &timeout, NULL);
        if (ready == 0) errno = ETIMEDOUT;
        if (ready >= 0 || errno != EINTR) return ready > 0;
    }
}

bool meeting_pause(const struct meeting *meeting, int64_t since, int64_t longest)
{
    int64_t now = clock_now(), pause = 100 * MICROSECOND + (now - since) / 4;
    if (now >= meeting->deadline) return false;
    if (pause > longest) pause = longest;
    meeting_await(-1, 0, pause < meeting->deadline - now ? now + pause : meeting->deadline);
    return true;
}

void absentees_add(struct absentees *absentees, int rank)
{
    size_t length = strlen(absentees->ranks), room = sizeof absentees->ranks - length;
    if (absentees->count < ABSENTEES_NAMED)
        snprintf(absentees->ranks + length, room, "%s %d", length ? "," : "rank", rank);
    else if (absentees->count == ABSENTEES_NAMED)
        snprintf(absentees->ranks + length, room, " and more");
    absentees->count++;
}

weir_status_t absentees_report(const struct absentees *absentees, const struct meeting *meeting)
{
    return error_set(WEIR_ERR_UNREACHABLE, "%d of %d ranks did not open the runtime %s within WEIR_OPEN_TIMEOUT: %s",
                     absentees->count, meeting->size, meeting->title, absentees->ranks);
}

static weir_status_t given_allgather(struct meeting *meeting, char *table, size_t entry_size)
{
    char mine[MEETING_ENTRY_MAX]; /* MPI, for one, forbids the two buffers to overlap. */
    memcpy(mine, table + (size_t)meeting->rank * entry_size, entry_size);
    int result = meeting->given.allgather(meeting->given.context, mine, table, entry_size);
    if (result == 0) return WEIR_OK;
    return error_set(WEIR_ERR_UNREACHABLE, "the allgather given to weir_options_set_job returned %d", result);
}

const struct meeting_ops given_ops = {.allgather = given_allgather};
