/* Settles a device's MTU, inline size, eager RDMA and receive queues from the variables, the file and the defaults. */
#include "channels/ib/survey.h"

enum { IB_DEFAULT_INLINE = 256, IB_SMALL_BUFFER = 512, IB_HEADER_ROOM = 64 };

static bool ib_ids_hold(const struct ib_ids *ids, uint32_t id)
{
    for (unsigned i = 0; i < ids->count; i++)
        if (ids->at[i] == id) return true;
    return false;
}

static void ib_tuning_fill(struct ib_tuning *tuning, const struct ib_tuning *weaker)
{
    if (tuning->mtu == IB_UNSET) tuning->mtu = weaker->mtu;
    if (tuning->inline_size == IB_UNSET) tuning->inline_size = weaker->inline_size;
    if (tuning->eager_rdma == IB_UNSET) tuning->eager_rdma = weaker->eager_rdma;
    if (!tuning->queues.count) tuning->queues = weaker->queues;
}

/* A later section beats an earlier one, as in Open MPI. */
static void ib_model_fill(struct ib_model *model, const struct ib_config *config, uint32_t vendor, uint32_t part)
{
    for (unsigned i = config->model_count; i-- > 0;) {
        const struct ib_model *section = &config->models[i];
        if (!ib_ids_hold(&section->vendors, vendor) || !ib_ids_hold(&section->parts, part)) continue;
        ib_tuning_fill(&model->tuning, &section->tuning);
        if (model->is_ignored == IB_UNSET) model->is_ignored = section->is_ignored;
    }
}

static struct ib_model ib_model_of(const struct ib_config *config, const struct ibv_device_attr *device)
{
    struct ib_model model = {.tuning = config->tuning, .is_ignored = IB_UNSET};
    ib_model_fill(&model, config, device->vendor_id, device->vendor_part_id);
    ib_model_fill(&model, config, 0, 0);
    return model;
}

static struct ib_queue ib_shared_queue(uint64_t size, uint32_t count, uint32_t window)
{
    return (struct ib_queue){.is_shared = true,
                             .size = (uint32_t)size,
                             .count = count,
                             .window = window,
                             .credit_batch = ib_default_credit_batch(window)};
}

static struct ib_queues ib_default_queues(uint64_t frame_buffer, uint64_t max_send)
{
    struct ib_queues list = {.count = 1, .queues = {ib_shared_queue(IB_SMALL_BUFFER, 256, 64)}};
    if (frame_buffer > IB_SMALL_BUFFER && frame_buffer < max_send)
        list.queues[list.count++] = ib_shared_queue(frame_buffer, 64, 16);
    if (max_send > IB_SMALL_BUFFER) list.queues[list.count++] = ib_shared_queue(max_send, 16, 8);
    return list;
}

struct ib_tuning ib_tuning_for(const struct ib_config *config, const struct ibv_device_attr *device, size_t frame_size)
{
    struct ib_tuning tuning = ib_model_of(config, device).tuning;
    ib_tuning_fill(&tuning,
                   &(struct ib_tuning){.mtu = IB_MTU_MAX,
                                       .inline_size = IB_DEFAULT_INLINE,
                                       .eager_rdma = 1,
                                       .queues = ib_default_queues(frame_size + IB_HEADER_ROOM, config->max_send)});
    return tuning;
}

bool ib_model_is_ignored(const struct ib_config *config, const struct ibv_device_attr *device)
{
    return ib_model_of(config, device).is_ignored == 1;
}
