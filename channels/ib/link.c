/* A link's life: made, greeted, handed to the host, retired, and buried. */
#include "channels/ib/poll.h"

#include "runtime/base/error.h"
#include "runtime/base/memory.h"

#include <stdio.h>

/* A stopped queue pair's completions come a moment later, and those bring back the shared queues' buffers. */
#define IB_BURIAL_DELAY (200 * MILLISECOND)

static bool ib_is_sending(const struct path *path)
{
    const struct ib_link *link = ib_link_of(path);
    bool is_sending = false;
    for (unsigned index = 0; index < link->queue_pair_count && ib_link_works(link); index++) {
        struct ib_queue_pair *pair = &link->queue_pairs[index];
        ib_pipe_lock(pair->pipe);
        is_sending |= ib_flush(pair);
        ib_pipe_unlock(pair->pipe);
    }
    return is_sending;
}

static const struct path_ops ib_path_ops = {
    .send = ib_pipe_send, .receive = ib_pipe_receive, .is_sending = ib_is_sending};

static struct path ib_path_of(const struct ib_link_plan *plan, uint32_t message_max)
{
    const struct ib_port *near = plan->near, *far = plan->far;
    /* Otherwise a fork would move pages of the user's away from the device that is filling them. */
    bool survives_fork = verbs.is_fork_initialized() != IBV_FORK_DISABLED;
    struct path path = {
        .ops = &ib_path_ops,
        .id = plan->id,
        .pipe_count = PRIORITIES * plan->lane_groups + 1,
        .bandwidth = near->is_bandwidth_stated ? near->bandwidth : larger(1, smaller(near->bandwidth, far->bandwidth)),
        .latency = near->latency,
        .is_bandwidth_stated = near->is_bandwidth_stated,
        .is_latency_stated = near->is_latency_stated,
        .loan_max = plan->can_fetch && survives_fork ? message_max : 0,
    };
    snprintf(path.interface, sizeof path.interface, "%.11s:%u", near->device, near->number);
    snprintf(path.text, sizeof path.text, "%.61s to %.61s", ib_port_show(near, plan->near_gid).text,
             ib_port_show(far, plan->far_gid).text);
    return path;
}

static void ib_link_lay_pipes(struct ib_link *link) UNSHARED
{
    struct ib *ib = ib_of_link(link);
    struct ib_queue_pair *pair = link->queue_pairs;
    for (unsigned index = 0; index < link->path.pipe_count; index++) {
        struct ib_pipe *pipe = &link->pipes[index];
        link->path.pipes[index] = &pipe->pipe;
        pipe->link = link;
        pipe->role = pipe_role_at(index);
        pipe->tally = &ib->counters.of_pipes[index];
        pipe->queue_pairs = pair;
        pipe->queue_pair_count = pipe->role == PIPE_BULK ? 1 : link->plan.frame_queues;
        /* These credits outlast each ring, so none that is on its way is ever stale. */
        pipe->ways[IB_BY_RING] =
            (struct ib_way){.credits = IB_RING_WINDOW, .window = IB_RING_WINDOW, .credit_batch = IB_RING_SLOTS / 2};
        mutex_init(&pipe->lock, ib->runtime->locks, "ib pipe");
        for (unsigned way = 0; way < pipe->queue_pair_count; way++, pair++) {
            pair->pipe = pipe;
            pair->way = way;
        }
    }
}

static void ib_link_free(struct ib_link *link)
{
    free(link->queue_pairs);
    free(link->pipes);
    free(link);
}

static void ib_link_on_burial(struct alarm *alarm)
{
    struct ib_link *link = container_of(alarm, struct ib_link, burial);
    if (link->holders)
        alarm_set(&ib_of_link(link)->alarms, alarm, clock_now() + IB_BURIAL_DELAY);
    else
        ib_link_bury(link);
}

struct ib_link *ib_link_create(const struct ib_link_plan *plan)
{
    if (ib_device_prepare(plan->device) != WEIR_OK) return NULL;
    struct ib_link *link = malloc(sizeof *link);
    if (!link) return error_set(WEIR_ERR_NO_MEMORY, "no memory for a link"), NULL;
    uint32_t message_max = (uint32_t)larger(smaller(plan->near->message_max, plan->far->message_max), IB_BUFFER_MIN);
    *link = (struct ib_link){.path = ib_path_of(plan, message_max),
                             .plan = *plan,
                             .port = plan->near->number,
                             .pkey_index = plan->near->pkey_index,
                             .transport = plan->near->transport,
                             .message_max = message_max,
                             .burial.on_time = ib_link_on_burial,
                             .queue_pair_count = PRIORITIES * plan->lane_groups * plan->frame_queues + 1};
    link->queue_pairs = allocate_lines(link->queue_pair_count * sizeof *link->queue_pairs);
    link->pipes = allocate_lines(link->path.pipe_count * sizeof *link->pipes);
    if (!link->queue_pairs || !link->pipes)
        return ib_link_free(link), error_set(WEIR_ERR_NO_MEMORY, "no memory for a link"), NULL;
    ib_link_lay_pipes(link);
    struct ib *ib = ib_of_link(link);
    ib_lock(ib);
    list_append(&ib->links, &link->link);
    ib_unlock(ib);
    for (unsigned index = 0; index < link->queue_pair_count; index++)
        if (ib_queue_pair_open(&link->queue_pairs[index]) != WEIR_OK) return ib_link_destroy(link), NULL;
    return link;
}

struct ibv_qp *ib_link_queue_pair(const struct ib_link *link, unsigned index)
{
    return link->queue_pairs[index].verbs;
}

void ib_link_greet(struct ib_link *link)
{
    for (struct ib_queue_pair *pair = link->queue_pairs; pair < link->queue_pairs + link->queue_pair_count; pair++) {
        ib_pipe_lock(pair->pipe);
        pair->owes_greeting = true;
        ib_pipe_settle(pair->pipe);
        ib_pipe_unlock(pair->pipe);
    }
}

void ib_link_fail(struct ib_link *link, const char *reason)
{
    const char *none = NULL;
    if (atomic_compare_exchange_strong(&link->fault, &none, reason)) ib_report(ib_of_link(link));
}

void ib_links_fail(const struct ib_device *device, int port, const char *reason)
{
    list_for_each(item, &device->ib->links) {
        struct ib_link *link = container_of(item, struct ib_link, link);
        if (link->plan.device == device && (port == IB_EVERY_PORT || link->port == port)) ib_link_fail(link, reason);
    }
}

static void ib_link_add_news(struct ib_link *link, unsigned news) REQUIRES(IB_POLL_LOCK)
{
    for (unsigned index = 0; index < link->path.pipe_count; index++) ib_pipe_add_news(&link->pipes[index], news);
}

static void ib_link_hand_over(struct ib_link *link)
{
    link->plan.on_ready(link);
    if (link->state == IB_LINK_RETIRED) return;
    bool lands_in_order = verbs.query_qp_data_in_order(link->queue_pairs->verbs, IBV_WR_RDMA_WRITE, 0) == 1;
    ib_lock(ib_of_link(link));
    link->lands_in_order = lands_in_order;
    link->state = IB_LINK_UP;
    ib_link_add_news(link, PIPE_READABLE | PIPE_WRITABLE);
    ib_unlock(ib_of_link(link));
}

/* Its pipes end after all that has arrived. */
static void ib_link_end(struct ib_link *link)
{
    if (link->has_ended) return;
    ib_lock(ib_of_link(link));
    ib_reap_all(ib_of_link(link));
    link->has_ended = true;
    ib_link_add_news(link, PIPE_READABLE | PIPE_ENDING);
    ib_unlock(ib_of_link(link));
}

void ib_link_take_report(struct ib_link *link)
{
    if (link->state == IB_LINK_CONNECTING && !ib_link_works(link))
        link->plan.on_end(link, link->fault);
    else if (link->state == IB_LINK_CONNECTING && link->greetings == link->queue_pair_count)
        ib_link_hand_over(link);
    if (link->state == IB_LINK_UP && !ib_link_works(link)) ib_link_end(link);
}

void ib_hang_up(struct path *path)
{
    ib_link_end(ib_link_of(path));
}

void ib_close_path(struct path *path)
{
    struct ib_link *link = ib_link_of(path);
    const char *fault = link->fault;
    link->has_failed_in_use = fault;
    if (fault) ib_count(&ib_of_link(link)->counters.common.paths_failed, 1);
    link->plan.on_end(link, fault ? fault : "the peer closed it");
}

void ib_link_destroy(struct ib_link *link)
{
    struct ib *ib = ib_of_link(link);
    link->fault = "it was retired";
    ib_lock(ib);
    link->state = IB_LINK_RETIRED;
    for (struct ib_pipe *pipe = link->pipes; pipe < link->pipes + link->path.pipe_count; pipe++)
        if (pipe->news) list_remove(&pipe->news_link);
    ib_unlock(ib);
    for (const struct ib_queue_pair *pair = link->queue_pairs; pair < link->queue_pairs + link->queue_pair_count;
         pair++)
        if (pair->verbs) verbs.modify_qp(pair->verbs, &(struct ibv_qp_attr){.qp_state = IBV_QPS_ERR}, IBV_QP_STATE);
    alarm_set(&ib->alarms, &link->burial, clock_now() + IB_BURIAL_DELAY);
}

/* Some providers drop a destroyed queue pair's completions and others keep them, so they are reaped before and after.
 */
void ib_link_bury(struct ib_link *link)
{
    struct ib *ib = ib_of_link(link);
    alarm_set(&ib->alarms, &link->burial, NEVER);
    ib_review_pipes(ib);
    ib_lock(ib);
    ib_reap_all(ib);
    ib_unlock(ib);
    for (unsigned index = 0; index < link->queue_pair_count; index++) ib_queue_pair_close(&link->queue_pairs[index]);

    ib_lock(ib);
    ib_reap_all(ib);
    for (struct ib_pipe *pipe = link->pipes; pipe < link->pipes + link->path.pipe_count; pipe++) {
        ib_pipe_lock(pipe);
        for (unsigned way = 0; way < pipe->queue_pair_count; way++) ib_queue_pair_release(&pipe->queue_pairs[way]);
        if (pipe->ring) ib_ring_close(pipe->ring);
        ib_pipe_unlock(pipe);
    }
    list_remove(&link->link);
    ib_unlock(ib);
    ib_link_free(link);
}
