/* Waiting for a request. */
#pragma once

#include "runtime/lane.h"

/* Each is for a thread that attends the lane, and departs from it. This one lasts until the request is over or the time
 * is up; the other takes one turn. */
void wait_for(struct request *request, int64_t timeout, enum attendance attendance);
COLD void wait_in_passing(struct weir_lane *lane, enum attendance attendance);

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
