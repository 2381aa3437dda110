/* Posts work requests, asks for few completions, and takes back the buffers of those that have ended. */
#include "channels/ib/poll.h"

enum { IB_SIGNAL_INTERVAL = 16, IB_UNSIGNALLED_BYTES_MAX = 256 * 1024 };

void ib_post(struct ib_queue_pair *pair, struct ibv_send_wr *request, struct ib_buffer *buffer)
{
    struct ib_pipe *pipe = pair->pipe;
    if (buffer) pair->unsignalled_bytes += buffer->shelf->size;
    if (++pair->unsignalled == IB_SIGNAL_INTERVAL || pair->unsignalled_bytes > IB_UNSIGNALLED_BYTES_MAX)
        request->send_flags |= IBV_SEND_SIGNALED;
    bool is_signalled = request->send_flags & IBV_SEND_SIGNALED;
    if (is_signalled) pair->unsignalled = pair->unsignalled_bytes = 0;
    pair->requests[pair->posted++ % IB_SEND_DEPTH] = (struct ib_request){buffer, is_signalled};
    pipe->was_used = true;

    struct ibv_send_wr *refused;
    if (unlikely(ibv_post_send(pair->verbs, request, &refused))) ib_link_fail(pipe->link, "the device refused a send");
    ib_count(&pipe->tally->work_requests, 1);
    if (is_signalled) ib_count(&pipe->tally->signalled, 1);
    if (pair->unsignalled_bytes) ib_pipe_needs_review(pipe);
}

void ib_retire(struct ib_queue_pair *pair)
{
    while (pair->retired != pair->posted) {
        const struct ib_request *request = &pair->requests[pair->retired++ % IB_SEND_DEPTH];
        if (request->buffer) ib_buffer_give_back(request->buffer);
        if (request->is_signalled) return;
    }
}

/* A write of no bytes needs no key, and no buffer at the other end. */
bool ib_flush(struct ib_queue_pair *pair)
{
    if (pair->unsignalled && ib_has_room(pair))
        ib_post(pair, &(struct ibv_send_wr){.opcode = IBV_WR_RDMA_WRITE, .send_flags = IBV_SEND_SIGNALED}, NULL);
    return pair->posted != pair->retired;
}
