/* The self channel: messages between the threads of one runtime.
 *
 * A frame is written straight into a buffer that the runtime lends, so there is nothing to poll. A large payload is
 * copied once, by its receiving end. */
#include "channels/channel.h"
#include "channels/pact.h"
#include "channels/pool.h"
#include "runtime/base/error.h"
#include "runtime/base/memory.h"

#include <stdio.h>

struct self_offer {
    struct pact pact;
    uint64_t generation;
    const char *source;
    size_t copied;
    atomic_bool is_being_read;
    atomic_int ends; /* The last one to finish gives it back. */
};

struct self {
    struct channel channel;
    struct channel_host *host;
    struct pool pool;
    struct share shares[PRIORITIES];
    struct self_offer *offers;
};

struct self_outlet {
    struct outlet outlet;
    struct channel_host *host;
    struct frame frame;
};

static struct self *self_of(struct channel *channel)
{
    return container_of(channel, struct self, channel);
}

static void *self_reserve(struct outlet *outlet, size_t size)
{
    struct self_outlet *way = container_of(outlet, struct self_outlet, outlet);
    void *body = way->host->lend_frame(way->host, way->frame.route, size);
    way->frame.body = body;
    return body;
}

static void self_commit(struct outlet *outlet, uint8_t label, size_t size)
{
    struct self_outlet *way = container_of(outlet, struct self_outlet, outlet);
    way->frame.label = label;
    way->frame.size = (uint32_t)size;
    way->host->deliver_frame(way->host, &way->frame);
}

static void self_close_outlet(struct outlet *outlet)
{
    free(container_of(outlet, struct self_outlet, outlet));
}

static struct outlet *self_open_outlet(struct channel *channel, struct route route)
{
    struct self_outlet *way = allocate_lines(sizeof *way);
    if (!way) return NULL;
    way->outlet = (struct outlet){.reserve = self_reserve, .commit = self_commit, .close = self_close_outlet};
    way->host = self_of(channel)->host;
    way->frame.route = route;
    return &way->outlet;
}

static bool self_offer(struct channel *channel, struct passage *passage, bool is_matched, struct ticket *ticket)
{
    struct self *self = self_of(channel);
    int index = pool_take(&self->pool, &self->shares[passage->route.priority], is_matched ? 0 : self->pool.count / 2);
    if (index == POOL_NONE) return false;
    struct self_offer *offer = &self->offers[index];
    offer->source = passage->buffer;
    offer->copied = 0;
    atomic_store(&offer->ends, 0);
    pact_offer(&offer->pact, ++offer->generation);
    passage->state = offer;
    *ticket = (struct ticket){(uint64_t)index, offer->generation};
    return true;
}

static bool self_accept(struct channel *channel, struct passage *passage, struct ticket ticket)
{
    struct self_offer *offer = &self_of(channel)->offers[ticket.index];
    passage->state = offer;
    return pact_accept(&offer->pact, ticket.generation, passage->length);
}

static void self_decline(struct channel *channel, struct route route, struct ticket ticket)
{
    struct self *self = self_of(channel);
    pact_decline(&self->offers[ticket.index].pact, ticket.generation);
    doorbells_announce(self->host->doorbells, route.lane);
}

static size_t self_copy_slice(struct passage *passage, size_t budget)
{
    struct self_offer *offer = passage->state;
    size_t size = 0;
    atomic_store(&offer->is_being_read, true); /* before the look at the pact; a revoker does the reverse */
    if (pact_state(&offer->pact) == PASSAGE_OPEN) {
        size = smaller(budget, passage->length - offer->copied);
        memcpy(passage->buffer + offer->copied, offer->source + offer->copied, size);
        offer->copied += size;
    }
    tsan_mirror_release(offer);
    atomic_store(&offer->is_being_read, false);
    return size;
}

static enum passage_state self_advance(struct channel *channel, struct passage *passage, size_t budget, size_t *moved)
{
    struct self_offer *offer = passage->state;
    *moved = passage->is_sender ? 0 : self_copy_slice(passage, budget);
    if (*moved && pact_settle(&offer->pact, *moved))
        doorbells_announce(self_of(channel)->host->doorbells, passage->route.lane);

    enum passage_state state = pact_state(&offer->pact);
    if (state == PASSAGE_REVOKED && atomic_load(&offer->is_being_read)) return PASSAGE_POLLED;
    if (state != PASSAGE_OPEN) tsan_mirror_acquire(offer);
    return state;
}

static void self_revoke(struct channel *channel, struct passage *passage)
{
    struct self_offer *offer = passage->state;
    pact_revoke(&offer->pact);
    doorbells_announce(self_of(channel)->host->doorbells, passage->route.lane);
}

static void self_finish(struct channel *channel, struct passage *passage)
{
    struct self *self = self_of(channel);
    struct self_offer *offer = passage->state;
    int ends = pact_has_receiver(&offer->pact) ? 2 : 1;
    if (atomic_fetch_add(&offer->ends, 1) + 1 == ends) pool_give(&self->pool, (int)(offer - self->offers));
}

static bool self_probe(const struct channel_config *config, char *detail, size_t capacity)
{
    (void)config;
    snprintf(detail, capacity, "messages within this process");
    return true;
}

static bool self_reaches(const struct channel *channel, int peer, const struct card *card)
{
    (void)card;
    return peer == container_of(channel, struct self, channel)->host->rank;
}

static void self_drop(struct channel *channel, int peer, const char *reason)
{
    struct channel_host *host = self_of(channel)->host;
    host->peer_down(host, peer, PARTING_FAILED, reason);
}

static void self_describe(const struct channel *channel, int peer, char *text, size_t capacity)
{
    (void)channel, (void)peer;
    snprintf(text, capacity, "it is this process");
}

static weir_status_t self_close(struct channel *channel)
{
    struct self *self = self_of(channel);
    pool_destroy(&self->pool);
    free(self->offers);
    free(self);
    return WEIR_OK;
}

static weir_status_t self_open(struct channel_host *host, struct channel **channel)
{
    struct self *self = allocate_lines(sizeof *self);
    if (self) self->offers = calloc(host->config->transfers, sizeof *self->offers);
    if (!self || !self->offers || !pool_init(&self->pool, host->config->transfers, POOL_LONG_LOANS)) {
        if (self) self_close(&self->channel);
        return error_set(WEIR_ERR_NO_MEMORY, "no memory for the self channel");
    }
    self->channel.ops = &self_channel_ops;
    self->host = host;
    *channel = &self->channel;
    return WEIR_OK;
}

const struct channel_ops self_channel_ops = {
    .probe = self_probe,
    .open = self_open,
    .close = self_close,
    .reaches = self_reaches,
    .drop = self_drop,
    .describe = self_describe,
    .open_outlet = self_open_outlet,
    .offer = self_offer,
    .accept = self_accept,
    .decline = self_decline,
    .advance = self_advance,
    .revoke = self_revoke,
    .finish = self_finish,
};
