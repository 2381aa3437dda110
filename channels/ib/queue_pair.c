/* Creates a queue pair with its receives posted, and takes it apart. */
#include "channels/ib/poll.h"

#include "runtime/base/error.h"
#include "runtime/base/memory.h"

#include <errno.h>

enum { IB_INLINE_STEP = 16 };
/* What may be on its way besides data; see pipe.h. */
enum { IB_GREETINGS = 1, IB_RING_WORDS = 3, IB_CREDIT_WORDS_FOR_EACH_WAY = 4 };

static unsigned ib_queue_index(const struct ib_queue_pair *pair)
{
    const struct ib_device *device = pair->pipe->link->plan.device;
    if (pair->pipe->role == PIPE_BULK) return device->tuning.queues.count - 1;
    return (unsigned)smaller(pair->way, device->frame_queues - 1);
}

static uint32_t ib_spare_receives(const struct ib_queue_pair *pair)
{
    const struct ib_pipe *pipe = pair->pipe;
    if (pair->way) return IB_GREETINGS;
    uint32_t for_ring = pipe->role == PIPE_HIGH ? IB_RING_WORDS + IB_CREDIT_WORDS_FOR_EACH_WAY : 0;
    return IB_GREETINGS + for_ring + IB_CREDIT_WORDS_FOR_EACH_WAY * pipe->queue_pair_count;
}

/* No query tells how much a device takes inline, so its first queue pair tries less and less. */
static weir_status_t ib_queue_pair_create(struct ib_queue_pair *pair)
{
    struct ib_device *device = pair->pipe->link->plan.device;
    for (uint32_t size = (uint32_t)smaller((uint64_t)device->tuning.inline_size, IB_INLINE_MAX);;
         size = (size - 1) / IB_INLINE_STEP * IB_INLINE_STEP) {
        struct ibv_qp_init_attr attributes = {.qp_context = pair->pipe->link,
                                              .send_cq = pair->completions->queue,
                                              .recv_cq = pair->completions->queue,
                                              .srq = pair->stock ? pair->stock->queue : NULL,
                                              .cap = {.max_send_wr = IB_SEND_DEPTH,
                                                      .max_recv_wr = pair->stock ? 0 : pair->promised,
                                                      .max_send_sge = 1,
                                                      .max_recv_sge = !pair->stock,
                                                      .max_inline_data = size},
                                              .qp_type = IBV_QPT_RC};
        pair->verbs = verbs.create_qp(device->pool.domain, &attributes);
        if (pair->verbs) {
            device->tuning.inline_size = pair->inline_size = size;
            device->is_inline_probed = true;
            return WEIR_OK;
        }
        if (!size || device->is_inline_probed) return ib_refused(device, "create a queue pair");
    }
}

static weir_status_t ib_queue_pair_init(const struct ib_queue_pair *pair)
{
    const struct ib_link *link = pair->pipe->link;
    struct ibv_qp_attr attributes = {.qp_state = IBV_QPS_INIT,
                                     .port_num = link->port,
                                     .pkey_index = link->pkey_index,
                                     .qp_access_flags = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ};
    int mask = IBV_QP_STATE | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS | (link->transport == IB_IWARP ? 0 : IBV_QP_PKEY_INDEX);
    errno = verbs.modify_qp(pair->verbs, &attributes, mask);
    return errno ? ib_refused(link->plan.device, "start a queue pair") : WEIR_OK;
}

static weir_status_t ib_queue_pair_post_own(struct ib_queue_pair *pair, struct ib_shelf *shelf)
{
    const struct ib_device *device = pair->pipe->link->plan.device;
    pair->own = calloc(pair->promised + 1, sizeof(struct ib_buffer *));
    if (!pair->own) return error_set(WEIR_ERR_NO_MEMORY, "no memory for a queue pair");
    for (uint32_t index = 0; index < pair->promised; index++) {
        struct ib_buffer *buffer = pair->own[index] = ib_buffer_take(shelf, pair->promised - index);
        if (!buffer) return ib_refused(device, "register memory");
        buffer->stock = NULL;
        errno = ib_post_receive(pair, buffer);
        if (errno) return ib_refused(device, "post a receive");
    }
    return WEIR_OK;
}

weir_status_t ib_queue_pair_open(struct ib_queue_pair *pair) UNSHARED
{
    struct ib_pipe *pipe = pair->pipe;
    struct ib_device *device = pipe->link->plan.device;
    unsigned index = ib_queue_index(pair);
    const struct ib_queue *queue = &device->tuning.queues.queues[index];
    pipe->ways[pair->way] = (struct ib_way){.window = queue->window, .credit_batch = queue->credit_batch};
    pair->promised = queue->window + ib_spare_receives(pair);
    pair->completions = ib_completions_reserve(device, pipe->role, IB_SEND_DEPTH + pair->promised);
    if (!pair->completions) return WEIR_ERR_SYSTEM;
    if (queue->is_shared) {
        weir_status_t status = ib_stock_attach(&device->stocks[pipe->role][index], queue, pair->promised);
        if (status != WEIR_OK) return status;
        pair->stock = &device->stocks[pipe->role][index];
    }
    weir_status_t status = ib_queue_pair_create(pair);
    if (status != WEIR_OK) return status;
    ib_count(&device->ib->counters.common.queue_pairs, 1);
    status = ib_queue_pair_init(pair);
    if (status == WEIR_OK && !pair->stock) status = ib_queue_pair_post_own(pair, &device->receive_shelves[index]);
    ib_lock(device->ib);
    table_add(&device->queue_pairs, &pair->entry, 0, pair->verbs->qp_num);
    ib_unlock(device->ib);
    return status;
}

void ib_queue_pair_close(struct ib_queue_pair *pair)
{
    if (pair->verbs) verbs.destroy_qp(pair->verbs);
}

void ib_queue_pair_release(struct ib_queue_pair *pair)
{
    if (pair->verbs) table_remove(&pair->pipe->link->plan.device->queue_pairs, &pair->entry);
    if (pair->completions) pair->completions->unreserved += IB_SEND_DEPTH + pair->promised;
    if (pair->stock) ib_stock_detach(pair->stock, pair->promised, pair->pipe->link->has_failed_in_use);
    while (pair->retired != pair->posted) ib_retire(pair);
    for (struct ib_buffer *buffer = pair->pipe->ways[pair->way].oldest, *next; pair->stock && buffer; buffer = next) {
        next = buffer->next;
        ib_stock_return(buffer);
    }
    for (struct ib_buffer **own = pair->own; own && *own; own++) ib_buffer_give_back(*own);
    free(pair->own);
}
