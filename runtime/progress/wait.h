/* Waiting for a request. */
#pragma once

#include "runtime/request.h"

/* Makes progress until the request is over or the time is up. */
void wait_for(struct request *request, int64_t timeout);

/* WEIR_ERR_TIMEOUT while it goes on. `result` may be NULL. */
static ALWAYS_INLINE weir_status_t wait_report(const struct request *request, weir_result_t *result)
{
    int status = request_status(request);
    if (status == REQUEST_PENDING) return WEIR_ERR_TIMEOUT;
    const struct candidate *message = &request->posting.candidate;
    if (tsan_is_present()) {
        tsan_mirror_acquire(request);
        if (request->is_receive && (status == WEIR_OK || status == WEIR_ERR_TRUNCATED))
            tsan_acquire(message_edge(message->tag));
    }
    if (result) *result = (weir_result_t){.peer = message->peer, .tag = message->tag, .length = request->length};
    return (weir_status_t)status;
}

static ALWAYS_INLINE weir_status_t wait_and_report(struct request *request, int64_t timeout, weir_result_t *result)
{
    if (!request_is_over(request)) wait_for(request, timeout);
    return wait_report(request, result);
}
