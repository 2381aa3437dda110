/* What every network does as a channel, and the carrier as one. */
#include "runtime/trunk/network.h"

#include "runtime/trunk/cargo.h"
#include "runtime/trunk/flow.h"

struct rail *network_rail(const struct network *network)
{
    struct rail *const *rail = network->weir->rails;
    while ((*rail)->channel != &network->channel) rail++;
    return *rail;
}

static int network_admit(struct carrier_host *host)
{
    struct network *network = network_of_host(host);
    return peer_admit(network->weir, network_rail(network));
}

static void network_peer_restarted(struct carrier_host *host, int peer)
{
    trunk_drop(network_of_host(host), peer, "it had given up on this process, and has called afresh");
}

static bool network_reaches(const struct channel *channel, int rank, const struct card *card)
{
    const struct carrier *carrier = network_of(channel)->carrier;
    return carrier_may_take_data(network_of(channel)->weir, rank) && carrier->ops->reaches(carrier, rank, card);
}

void network_connect(struct channel *channel, int rank, const struct card *card)
{
    (void)card;
    struct carrier *carrier = network_carrier(network_of(channel));
    carrier->ops->connect(carrier, rank);
}

void network_drop(struct channel *channel, int peer, const char *reason)
{
    trunk_drop(network_of(channel), peer, reason);
}

void network_describe(const struct channel *channel, int peer, char *text, size_t capacity)
{
    trunk_describe(network_trunk(network_of(channel), peer), text, capacity);
}

struct outlet *network_open_outlet(struct channel *channel, struct route route)
{
    struct trunk *trunk = network_trunk(network_of(channel), route.peer);
    return flow_open_outlet(&trunk->flows[route.lane % trunk->lane_groups * PRIORITIES + route.priority], route.lane);
}

static weir_status_t network_verdict(const struct network *network)
{
    if (network->unanswered >= 0)
        return error_set(WEIR_ERR_TIMEOUT, "peer %d did not acknowledge in time all that was sent to it",
                         network->unanswered);
    if (network->shortchanged >= 0)
        return error_set(WEIR_ERR_PEER_LOST, "peer %d was lost before it had acknowledged all that was sent to it",
                         network->shortchanged);
    return WEIR_OK;
}

weir_status_t network_close(struct channel *channel)
{
    struct network *network = network_of(channel);
    for (node_t *node = pending_take_all(&network->listed), *next; node; node = next) {
        next = node->next;
        trunk_release(container_of(node, struct trunk, node));
    }
    if (network->carrier) network->carrier->ops->close(network->carrier);
    if (network->bypass) network->bypass->ops->close(network->bypass);
    if (network->ticker.fd >= 0) close(network->ticker.fd);
    for (int priority = 0; priority < PRIORITIES; priority++) intake_destroy(&network->intakes[priority]);
    weir_status_t status = network_verdict(network);
    free(network);
    return status;
}

struct network *network_create(struct channel_host *host, const struct channel_ops *ops)
{
    struct network *network = allocate_lines(sizeof *network);
    if (!network) return error_set(WEIR_ERR_NO_MEMORY, "no memory for a network"), NULL;
    network->channel.ops = ops;
    network->channel.slice_shift = NETWORK_SLICE_SHIFT;
    network->weir = container_of(host, struct weir, host);
    network->upkeep.run = network_keep_up;
    network->shortchanged = network->unanswered = -1;
    list_init(&network->trunks);
    attention_init(network);
    for (weir_priority_t priority = 0; priority < (weir_priority_t)PRIORITIES; priority++) {
        intake_init(&network->intakes[priority], priority, host->locks);
        network->channel.inlets[network->channel.inlet_count++] = &network->intakes[priority].inlet;
    }
    return network;
}

static bool network_probe_tcp(const struct channel_config *config, char *detail, size_t capacity)
{
    return tcp_carrier_ops.probe(config, detail, capacity);
}

static weir_status_t network_open_tcp(struct channel_host *host, struct channel **channel)
{
    struct network *network = network_create(host, &tcp_channel_ops);
    if (!network) return WEIR_ERR_NO_MEMORY;
    network->carrier_host =
        (struct carrier_host){host, network_admit, trunk_path_up, network_peer_restarted, trunk_peer_lost};
    weir_status_t status = tcp_carrier_ops.open(&network->carrier_host, &network->carrier);
    if (status != WEIR_OK) return network_close(&network->channel), status;
    network->channel.card = network->carrier->card;
    network->weir->network = network;
    *channel = &network->channel;
    return WEIR_OK;
}

const struct channel_ops tcp_channel_ops = {
    .probe = network_probe_tcp, .open = network_open_tcp, .reaches = network_reaches, NETWORK_CHANNEL_OPS};
