/* Tries each address of WEIR_ROOT in turn, proves the key, and keeps an account of what went wrong. */
#include "runtime/launch/root_call.h"

#include "runtime/base/memory.h"

#include <endian.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

int root_socket(const struct addrinfo *address)
{
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    /* A caller needs it too: the kernel may give it the root's own port to call from. */
    if (fd >= 0) setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    return fd;
}

void root_address_text(const struct addrinfo *address, char text[ROOT_ADDRESS_SIZE])
{
    *text = '\0';
    getnameinfo(address->ai_addr, address->ai_addrlen, text, ROOT_ADDRESS_SIZE, NULL, 0, NI_NUMERICHOST);
}

weir_status_t root_call_init(struct root_call *call, const struct meeting *meeting)
{
    *call = (struct root_call){.meeting = meeting, .line.socket = -1, .since = clock_now()};
    return lines_prepare();
}

static void root_call_forget_addresses(struct root_call *call)
{
    if (call->addresses) freeaddrinfo(call->addresses);
    call->addresses = NULL;
}

void root_call_release(struct root_call *call)
{
    line_close(&call->line);
    root_call_forget_addresses(call);
}

/* Afresh for each try: the name may appear, or move, only when rank 0's host has started. */
void root_call_resolve(struct root_call *call)
{
    struct endpoint endpoint;
    endpoint_parse(call->meeting->settings->root, &endpoint);
    root_call_forget_addresses(call);
    if (endpoint_resolve(&endpoint, &call->addresses) != WEIR_OK)
        snprintf(call->tried, sizeof call->tried, "%s", weir_last_error());
}

static int64_t root_call_deadline(const struct root_call *call, int64_t span)
{
    return (int64_t)smaller((uint64_t)call->meeting->deadline, (uint64_t)(clock_now() + span));
}

/* 0, or why not. An address that drops packets holds up the next for a second at first, and longer later. */
static int root_call_connect(const struct root_call *call, int socket, const struct addrinfo *address)
{
    if (connect(socket, address->ai_addr, address->ai_addrlen) == 0) return 0;
    if (errno != EINPROGRESS) return errno;
    if (!meeting_await(socket, POLLOUT, root_call_deadline(call, SECOND << smaller(call->tries, 3)))) return errno;
    int error = 0;
    getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    return error;
}

weir_status_t root_call_failure(struct root_call *call)
{
    struct memo *memo = &call->line.memo;
    char reason[sizeof memo->reason];
    memo_quote(memo->reason, reason, sizeof reason);
    weir_status_t status = le32toh(memo->status) == WEIR_ERR_INVALID ? WEIR_ERR_INVALID : WEIR_ERR_UNREACHABLE;
    return error_set(status, "the job did not assemble at %s: %s", call->meeting->settings->root, reason);
}

static void root_call_hear(struct root_call *call, const char *answer)
{
    snprintf(call->heard, sizeof call->heard, "%s", answer);
}

static weir_status_t root_call_take_answer(struct root_call *call)
{
    struct memo *memo = &call->line.memo;
    if (memo_kind_of(memo) == MEMO_WELCOME) return WEIR_OK;
    if (memo_kind_of(memo) != MEMO_ELSEWHERE) return root_call_failure(call);
    char title[sizeof memo->title];
    memo_quote(memo->title, title, sizeof title);
    snprintf(call->heard, sizeof call->heard, "rank 0 was opening the runtime %s instead; is WEIR_NAME the same?",
             title);
    call->was_sent_elsewhere = true;
    return WEIR_ERR_TIMEOUT;
}

/* Whoever does not prove the key cannot fail the open: it may be an earlier job that has yet to let go of the port. */
static weir_status_t root_call_introduce(struct root_call *call)
{
    const struct meeting *meeting = call->meeting;
    int64_t deadline = root_call_deadline(call, LINE_PROOF_TIME);
    enum line_news news = line_await(&call->line, deadline);
    if (news == LINE_FOREIGN) root_call_hear(call, "what listens there is not Weir");
    if (news == LINE_GREETED) {
        struct memo memo = {0};
        memo.rank = htole32((uint32_t)meeting->rank);
        memo.size = htole32((uint32_t)meeting->size);
        memcpy(memo.title, meeting->title, sizeof memo.title);
        line_send(&call->line, MEMO_INTRODUCTION, &memo, deadline);
        news = line_await(&call->line, deadline);
        if (news == LINE_MEMO) return root_call_take_answer(call);
        if (news != LINE_SILENT) root_call_hear(call, "what listens there does not share this rank's WEIR_KEY");
    }
    if (!*call->heard) root_call_hear(call, "what listens there did not answer");
    return WEIR_ERR_TIMEOUT;
}

/* One after another, not in a race, whose losers rank 0 would count as strays. */
weir_status_t root_call_dial(struct root_call *call)
{
    weir_status_t status = WEIR_ERR_TIMEOUT;
    if (call->addresses) *call->tried = '\0';
    for (const struct addrinfo *next = call->addresses; next && status == WEIR_ERR_TIMEOUT; next = next->ai_next) {
        int socket = root_socket(next);
        if (socket < 0 && errno != EAFNOSUPPORT) return error_set(WEIR_ERR_SYSTEM, "cannot call rank 0: %m");
        int error = socket < 0 ? errno : root_call_connect(call, socket, next);
        if (!error) {
            line_open(&call->line, socket, LINE_OF_CALLER, call->meeting->settings->channel.key);
            status = root_call_introduce(call);
            if (status != WEIR_OK) line_close(&call->line);
        } else if (socket >= 0) {
            close(socket);
        }
        char address[ROOT_ADDRESS_SIZE], cause[64];
        root_address_text(next, address);
        size_t length = strlen(call->tried);
        snprintf(call->tried + length, sizeof call->tried - length, "%s %s (%s)", length ? "," : "tried", address,
                 error ? strerror_r(error, cause, sizeof cause) : "connected");
    }
    return status;
}

/* Once sent elsewhere, it calls back soon. Every other pause grows, so that a rank with the wrong name calms down. */
bool root_call_pause(struct root_call *call)
{
    int64_t longest = SECOND / 2;
    if (call->was_sent_elsewhere) longest = ROOT_RECALL + (++call->recalls % 2 ? 0 : call->recalls * MILLISECOND);
    call->was_sent_elsewhere = false;
    call->tries++;
    /* A try with no time left would put "timed out" in the place of the real reason. */
    return meeting_pause(call->meeting, call->since, longest) && clock_now() < call->meeting->deadline;
}
