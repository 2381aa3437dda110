/* The allgather of WEIR_ROOT on every rank but 0: sends the entry, and gets the table back. */
#include "runtime/launch/root_call.h"

#include <stdlib.h>
#include <string.h>

/* How long a rank that has run out of time waits to hear who is missing. */
#define GUEST_GRACE (250 * MILLISECOND)

static weir_status_t guest_explain_silence(const struct root_call *call)
{
    return error_set(WEIR_ERR_UNREACHABLE, "rank 0 did not open the runtime %s at %s within WEIR_OPEN_TIMEOUT: %s%s%s",
                     call->meeting->title, call->meeting->settings->root, call->tried, *call->heard ? "; " : "",
                     call->heard);
}

static weir_status_t guest_enter(struct root_call *call)
{
    do {
        root_call_resolve(call);
        weir_status_t status = root_call_dial(call);
        if (status != WEIR_ERR_TIMEOUT) return status;
    } while (root_call_pause(call));
    return guest_explain_silence(call);
}

/* A launcher shows the error of the first rank to give up, which is seldom rank 0. */
static weir_status_t guest_give_up(struct root_call *call)
{
    int64_t deadline = clock_now() + GUEST_GRACE;
    line_send(&call->line, MEMO_GIVING_UP, NULL, deadline);
    if (line_await(&call->line, deadline) == LINE_MEMO && memo_kind_of(&call->line.memo) == MEMO_FAILURE)
        return root_call_failure(call);
    return error_set(WEIR_ERR_UNREACHABLE,
                     "rank 0 at %s admitted this rank, then said nothing within WEIR_OPEN_TIMEOUT",
                     call->meeting->settings->root);
}

/* WEIR_ERR_PEER_LOST if rank 0 went without a word. */
static weir_status_t guest_trade(struct root_call *call, char *table, size_t entry_size)
{
    const struct meeting *meeting = call->meeting;
    struct line *line = &call->line;
    struct memo memo = {0};
    memcpy(memo.entry, table + (size_t)meeting->rank * entry_size, entry_size);
    line_send(line, MEMO_ENTRY, &memo, meeting->deadline);

    enum line_news news = line_await(line, meeting->deadline);
    if (news == LINE_SILENT) return guest_give_up(call);
    if (news == LINE_CLOSED) return WEIR_ERR_PEER_LOST;
    if (news == LINE_MEMO && memo_kind_of(&line->memo) != MEMO_TABLE) return root_call_failure(call);
    if (news == LINE_MEMO)
        news = line_receive_table(line, table, (size_t)meeting->size * entry_size, meeting->deadline);
    if (news == LINE_MEMO) return WEIR_OK;
    return error_set(WEIR_ERR_UNREACHABLE, "what rank 0 sent from %s was %s", meeting->settings->root,
                     news == LINE_FOREIGN ? "altered on the way" : "cut short");
}

/* Until the first table has come, rank 0 may be restarted. */
static weir_status_t guest_arrive(struct meeting *meeting, char *table, size_t entry_size)
{
    struct root_call *call = meeting->state = malloc(sizeof *call);
    if (!call) return error_set(WEIR_ERR_NO_MEMORY, "no memory to call rank 0");
    weir_status_t status = root_call_init(call, meeting);
    while (status == WEIR_OK) {
        status = guest_enter(call);
        if (status == WEIR_OK) status = guest_trade(call, table, entry_size);
        if (status != WEIR_ERR_PEER_LOST) break;
        line_close(&call->line);
        strcpy(call->heard, "rank 0 was there, but died");
        status = root_call_pause(call) ? WEIR_OK : guest_explain_silence(call);
    }
    return status;
}

static weir_status_t guest_allgather(struct meeting *meeting, char *table, size_t entry_size)
{
    if (!meeting->round) return guest_arrive(meeting, table, entry_size);
    weir_status_t status = guest_trade(meeting->state, table, entry_size);
    if (status != WEIR_ERR_PEER_LOST) return status;
    return error_set(WEIR_ERR_UNREACHABLE, "rank 0 died while the job was assembling at %s", meeting->settings->root);
}

static void guest_adjourn(struct meeting *meeting)
{
    root_call_release(meeting->state);
    free(meeting->state);
}

const struct meeting_ops root_guest_ops = {.allgather = guest_allgather, .adjourn = guest_adjourn};
