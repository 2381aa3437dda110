/* Registers the user's memory for one transfer, and reads it. Nothing is cached, so no registration outlives a mapping.
 */
#include "channels/ib/pipe.h"

struct pin *ib_pin(struct path *path, void *memory, size_t size, struct pin_address *lent)
{
    const struct ib_link *link = ib_link_of(path);
    /* On iWARP, the answer to a read arrives as a write. */
    int sink = IBV_ACCESS_LOCAL_WRITE | (link->transport == IB_IWARP ? IBV_ACCESS_REMOTE_WRITE : 0);
    struct ibv_mr *region =
        verbs.reg_mr(link->plan.device->pool.domain, memory, size, lent ? IBV_ACCESS_REMOTE_READ : sink);
    struct ib_tally *tally = link->pipes[PIPE_BULK].tally;
    ib_count(region ? &tally->registrations : &tally->registrations_refused, 1);
    if (region && lent) *lent = (struct pin_address){(uintptr_t)memory, region->rkey};
    return (struct pin *)region;
}

void ib_unpin(struct pin *pin)
{
    verbs.dereg_mr((struct ibv_mr *)pin);
}

uint64_t ib_fetch(struct path *path, struct pin *into, struct pin_address from)
{
    struct ib_link *link = ib_link_of(path);
    struct ib_pipe *pipe = &link->pipes[PIPE_BULK];
    const struct ibv_mr *region = (struct ibv_mr *)into;
    struct ibv_sge piece = {(uintptr_t)region->addr, (uint32_t)region->length, region->lkey};
    struct ibv_send_wr request = {.opcode = IBV_WR_RDMA_READ,
                                  .send_flags = IBV_SEND_SIGNALED,
                                  .sg_list = &piece,
                                  .num_sge = 1,
                                  .wr.rdma = {from.address, (uint32_t)from.key}};
    uint64_t number = 0;
    ib_pipe_lock(pipe);
    if (ib_has_room(pipe->queue_pairs)) {
        ib_post(pipe->queue_pairs, &request, NULL);
        ib_count(&pipe->tally->reads, 1);
        ib_count(&pipe->tally->bytes_read, piece.length);
        number = ++link->fetches;
    }
    ib_pipe_unlock(pipe);
    return number;
}

uint64_t ib_fetched(const struct path *path)
{
    return ib_link_of(path)->fetched;
}
