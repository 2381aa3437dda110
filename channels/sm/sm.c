/* The shared-memory channel: opening it, closing it, and saying how it works. */
#include "channels/sm/attach.h"
#include "runtime/base/error.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>

static bool sm_probe(const struct channel_config *config, char *detail, size_t capacity)
{
    int fd = memfd_create("weir", MFD_CLOEXEC);
    if (fd < 0) {
        snprintf(detail, capacity, "memfd_create fails: %m");
        return false;
    }
    close(fd);
    const char *obstacle = config->sm.copy == SM_COPY_PIPELINE ? "WEIR_SM_COPY says so" : attach_obstacle();
    if (obstacle)
        snprintf(detail, capacity, "shared memory; large messages by the shared pipeline, because %s", obstacle);
    else
        snprintf(detail, capacity, "shared memory; large messages by cross-memory attach%s",
                 config->sm.copy == SM_COPY_AUTO ? " or the shared pipeline, whichever measures faster" : "");
    return true;
}

static bool sm_reaches(const struct channel *channel, int peer, const struct card *card)
{
    const struct channel_host *host = sm_of(channel)->host;
    return peer != host->rank && host->nearness[peer] == NEAR_KIN && card->bytes[0];
}

static void sm_describe(const struct channel *channel, int rank, char *text, size_t capacity)
{
    const struct sm *sm = sm_of(channel);
    const struct sm_peer *peer = sm_peer_at(sm, rank);
    const char *way = "cross-memory attach is allowed";
    if (sm->host->config->sm.copy == SM_COPY_PIPELINE)
        way = "WEIR_SM_COPY chooses the pipeline";
    else if (!peer->pid)
        way = "it has other process ids, so large messages take the pipeline";
    else if (!peer->can_attach[END_RECEIVER] || !peer->can_attach[END_SENDER])
        way = "cross-memory attach is refused (seccomp, or Yama: see WEIR_SM_PTRACER), so large messages take the "
              "pipeline";
    snprintf(text, capacity, "it is on this host; %s", way);
}

static weir_status_t sm_close(struct channel *channel)
{
    struct sm *sm = sm_of(channel);
    weir_status_t status = WEIR_OK;
    contacts_close(sm);
    for (int rank = 0; sm->peers && rank < sm->host->size; rank++) {
        struct sm_peer *peer = sm_peer_at(sm, rank);
        if (!peer) continue;
        if (peer->missed_frames && !peer->has_closed)
            status = error_set(WEIR_ERR_PEER_LOST, "peer %d was lost before it had read all that was sent to it", rank);
        segment_unmap(&peer->segment);
        free(peer);
    }
    segment_unmap(&sm->segment);
    if (sm->segment_fd >= 0) close(sm->segment_fd);
    for (enum cell_size size = 0; size < CELL_SIZES; size++) pool_destroy(&sm->cells[size]);
    pool_destroy(&sm->slots);
    pool_destroy(&sm->chunks);
    free(sm->slot_records);
    free(sm->peers);
    free(sm);
    return status;
}

static weir_status_t sm_build(struct sm *sm)
{
    const struct channel_host *host = sm->host;
    struct segment_shape shape = segment_shape_for(host->config, host->frame_size);
    weir_status_t status = segment_create(shape, &sm->segment, &sm->segment_fd);
    if (status != WEIR_OK) return status;

    sm->peers = calloc((size_t)host->size, sizeof *sm->peers);
    sm->slot_records = calloc(shape.slots, sizeof *sm->slot_records);
    if (!sm->peers || !sm->slot_records || !pool_init(&sm->slots, shape.slots, POOL_LONG_LOANS) ||
        !pool_init(&sm->chunks, shape.chunks, POOL_IN_TURN) ||
        !pool_init(&sm->cells[CELL_SMALL], segment_cell_count(&sm->segment, CELL_SMALL), POOL_PLAIN) ||
        !pool_init(&sm->cells[CELL_LARGE], segment_cell_count(&sm->segment, CELL_LARGE), POOL_PLAIN))
        return error_set(WEIR_ERR_NO_MEMORY, "no memory for the sm channel");
    fifos_init(sm);
    rings_init(sm);
    /* Without Yama this fails, and is not needed. */
    if (host->config->sm.ptracer) prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    return contacts_open(sm);
}

static weir_status_t sm_open(struct channel_host *host, struct channel **channel)
{
    *channel = NULL;
    if (host->size == 1) return WEIR_OK;
    struct sm *sm = allocate_lines(sizeof *sm);
    if (!sm) return error_set(WEIR_ERR_NO_MEMORY, "no memory for the sm channel");
    sm->channel.ops = &sm_channel_ops;
    sm->host = host;
    sm->segment_fd = -1;
    weir_status_t status = sm_build(sm);
    if (status != WEIR_OK) {
        sm_close(&sm->channel);
        return status;
    }
    host->doorbells = &sm->segment.header->doorbells;
    *channel = &sm->channel;
    return WEIR_OK;
}

const struct channel_ops sm_channel_ops = {
    .probe = sm_probe,
    .open = sm_open,
    .close = sm_close,
    .reaches = sm_reaches,
    .connect = sm_connect,
    .drop = sm_drop,
    .describe = sm_describe,
    .reclaim = sm_reclaim,
    .open_outlet = sm_open_outlet,
    .open_ring = sm_open_ring,
    .join_ring = sm_join_ring,
    .close_ring = sm_close_ring,
    .offer = sm_offer,
    .accept = sm_accept,
    .decline = sm_decline,
    .advance = sm_advance,
    .revoke = sm_revoke,
    .finish = sm_finish,
};
