/* Shared receive queues. Each filled buffer is replaced at once, so a slow reader never empties the queue. Only a burst
 * from many senders between two polls can; its low-water mark then has it deepened, up to what they may all send. */
#include "channels/ib/device.h"

#include "runtime/base/error.h"
#include "runtime/base/memory.h"

#include <errno.h>

enum { IB_STOCK_GROWTH_MAX = 16, IB_STOCK_CAPACITY_MIN = 1024 };

/* False if it is left empty. */
static bool ib_stock_fill(struct ib_stock *stock) REQUIRES(IB_STOCK_LOCK)
{
    for (; stock->posted < stock->target; stock->posted++) {
        struct ib_buffer *buffer = ib_buffer_take(stock->shelf, stock->target - stock->posted);
        if (!buffer) break;
        buffer->stock = stock;
        struct ibv_sge piece = ib_buffer_piece(buffer);
        struct ibv_recv_wr request = {.wr_id = (uintptr_t)buffer, .sg_list = &piece, .num_sge = 1}, *refused;
        int failure = ibv_post_srq_recv(stock->queue, &request, &refused);
        if (failure) {
            ib_buffer_give_back(buffer);
            errno = failure;
            break;
        }
        stock->empty_since = 0;
    }
    return stock->posted;
}

static uint32_t ib_stock_ceiling(const struct ib_stock *stock)
{
    return (uint32_t)smaller(stock->promised, stock->capacity);
}

/* Fills it to at least `target`, and asks for the event while it could grow further. Not every device has one. */
static bool ib_stock_aim(struct ib_stock *stock, uint32_t target)
{
    mutex_lock_as(&stock->lock, IB_STOCK_LOCK);
    if (target > stock->target) stock->target = target;
    bool has_buffers = ib_stock_fill(stock),
         can_grow = stock->posted == stock->target && stock->target < ib_stock_ceiling(stock);
    struct ibv_srq_attr mark = {.srq_limit = (stock->target + 1) / 2};
    mutex_unlock_as(&stock->lock, IB_STOCK_LOCK);
    if (can_grow) verbs.modify_srq(stock->queue, &mark, IBV_SRQ_LIMIT);
    return has_buffers;
}

weir_status_t ib_stock_attach(struct ib_stock *stock, const struct ib_queue *queue, uint32_t promised)
{
    const struct ib_device *device = stock->device;
    if (!stock->queue) {
        uint64_t wanted = larger((uint64_t)queue->count * IB_STOCK_GROWTH_MAX, IB_STOCK_CAPACITY_MIN);
        stock->capacity = (uint32_t)smaller(wanted, (uint64_t)device->limits.max_srq_wr);
        struct ibv_srq_init_attr attributes = {stock, {.max_wr = stock->capacity, .max_sge = 1}};
        stock->queue = verbs.create_srq(device->pool.domain, &attributes);
        if (!stock->queue) return ib_refused(device, "create a shared receive queue");
    }
    stock->promised += promised;
    if (ib_stock_aim(stock, (uint32_t)smaller(queue->count, stock->capacity))) return WEIR_OK;
    stock->promised -= promised;
    return ib_refused(device, "fill a shared receive queue");
}

void ib_stock_detach(struct ib_stock *stock, uint32_t promised, bool has_failed)
{
    stock->promised -= promised;
    mutex_lock_as(&stock->lock, IB_STOCK_LOCK);
    if (has_failed && stock->target < stock->capacity) stock->target++;
    ib_stock_fill(stock);
    mutex_unlock_as(&stock->lock, IB_STOCK_LOCK);
}

int64_t ib_stock_review(struct ib_stock *stock, int64_t now)
{
    mutex_lock_as(&stock->lock, IB_STOCK_LOCK);
    if (ib_stock_fill(stock) || !stock->promised)
        stock->empty_since = 0;
    else if (!stock->empty_since)
        stock->empty_since = now;
    int64_t span = stock->empty_since ? now - stock->empty_since : -1;
    mutex_unlock_as(&stock->lock, IB_STOCK_LOCK);
    return span;
}

void ib_stock_deepen(struct ib_stock *stock)
{
    ib_count(&stock->device->ib->counters.common.low_water_events, 1);
    mutex_lock_as(&stock->lock, IB_STOCK_LOCK);
    uint64_t doubled = 2 * (uint64_t)stock->target;
    mutex_unlock_as(&stock->lock, IB_STOCK_LOCK);
    ib_stock_aim(stock, (uint32_t)smaller(doubled, ib_stock_ceiling(stock)));
}

bool ib_stock_replace(struct ib_stock *stock)
{
    mutex_lock_as(&stock->lock, IB_STOCK_LOCK);
    stock->posted--;
    bool has_buffers = ib_stock_fill(stock);
    mutex_unlock_as(&stock->lock, IB_STOCK_LOCK);
    return has_buffers;
}

void ib_stock_return(struct ib_buffer *buffer)
{
    struct ib_stock *stock = buffer->stock;
    ib_buffer_give_back(buffer);
    mutex_lock_as(&stock->lock, IB_STOCK_LOCK);
    ib_stock_fill(stock);
    mutex_unlock_as(&stock->lock, IB_STOCK_LOCK);
}
