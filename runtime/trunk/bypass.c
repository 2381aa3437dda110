/* A bypass as a channel. Its trunks begin and end with the carrier's paths, which also take their notes. */
#include "runtime/trunk/cargo.h"
#include "runtime/trunk/flow.h"
#include "runtime/trunk/network.h"

#include <stdio.h>

struct bypass_card {
    uint8_t lane_groups; /* 0 if the process has no bypass. */
    uint8_t bars_carrier;
};

static struct bypass_card bypass_card_of(const struct weir *weir, int rank)
{
    struct bypass_card card;
    memcpy(&card, weir->host.card_of(&weir->host, rank, CHANNEL_IB), sizeof card);
    return card;
}

bool carrier_may_take_data(const struct weir *weir, int peer)
{
    return weir->channel_reports[CHANNEL_TCP].info.available &&
           (peer_is_client(weir, peer) || !bypass_card_of(weir, peer).bars_carrier);
}

unsigned bypass_lane_groups(const struct weir *weir, int rank)
{
    return (unsigned)smaller(weir->settings.channel.ib.lane_groups, bypass_card_of(weir, rank).lane_groups);
}

/* ---- Signals ---- */

void trunk_hear_for_bypass(struct trunk *trunk, const char *frame)
{
    bool is_note = (uint8_t)*frame == SIGNAL_NOTE;
    if (!trunk->network->bypass) {
        trunk_fault(trunk, "it spoke of ib, which the two do not share");
    } else if (!letter_post(is_note ? &trunk->notes : &trunk->loan_mail, frame)) {
        trunk_fault(trunk, "there was no memory to hold its message");
    } else if (is_note) {
        trunk_needs_upkeep_now(trunk);
    } else {
        trunk_needs_upkeep(trunk); /* It may be about a cargo that is gone. */
        network_announce(trunk->network, trunk->cargo_lanes);
    }
}

void trunk_pass_notes(struct trunk *trunk)
{
    struct bypass *bypass = trunk->network->bypass;
    for (node_t *node = pending_take_all(&trunk->notes); node; node = letter_free(node))
        bypass->ops->hear(bypass, trunk->peer, letter_frame(node) + FRAME_HEADER,
                          frame_header_read(letter_frame(node)).size);
}

#ifdef WEIR_HAS_IB

/* ---- The host of a bypass ---- */

static struct network *network_of_bypass(struct bypass_host *host)
{
    return container_of(host, struct network, bypass_host);
}

static void bypass_tell(struct bypass_host *host, int rank, const void *note, size_t size)
{
    flow_tell_note(network_trunk(network_of_bypass(host), rank)->control, note, size);
}

static bool bypass_path_up(struct bypass_host *host, int rank, struct path *path)
{
    struct network *network = network_of_bypass(host);
    struct trunk *trunk = network_trunk(network, rank);
    if (!trunk->carries_control || !strand_add(trunk, network, path)) return false;
    trunk->was_bypassed = true;
    log_write(&network->weir->settings.log, WEIR_LOG_INFO, "peer %d has a path by ib: %s", rank, path->text);
    return true;
}

static void bypass_explain(struct bypass_host *host, int rank, const char *reason, bool is_final)
{
    struct network *network = network_of_bypass(host);
    struct trunk *trunk = network_trunk(network, rank);
    trunk_lock(trunk);
    free(trunk->bypass_trouble);
    trunk->bypass_trouble = *reason ? strdup(reason) : NULL;
    trunk_unlock(trunk);
    if (!is_final || trunk->has_closed) return;
    if (trunk->carrier_takes_data) {
        log_write(&network->weir->settings.log, network->has_warned ? WEIR_LOG_INFO : WEIR_LOG_WARN,
                  "peer %d uses tcp instead of ib: %s", rank, reason);
        network->has_warned = true;
    } else {
        trunk->is_stranded = true;
        trunk_needs_upkeep_now(trunk);
    }
}

static void bypass_secret(struct bypass_host *host, int rank, uint8_t secret[PEER_SECRET_SIZE])
{
    const struct carrier *carrier = network_carrier(network_of_bypass(host));
    carrier->ops->secret(carrier, rank, secret);
}

static void bypass_drain(struct bypass_host *host)
{
    network_drain(network_of_bypass(host));
}

/* ---- The channel ---- */

static bool bypass_probe(const struct channel_config *config, char *detail, size_t capacity)
{
    return ib_bypass_ops.probe(config, detail, capacity);
}

static bool bypass_reaches(const struct channel *channel, int rank, const struct card *card)
{
    (void)card;
    const struct weir *weir = network_of(channel)->weir;
    const struct carrier *carrier = weir->network ? weir->network->carrier : NULL;
    return carrier && bypass_lane_groups(weir, rank) &&
           carrier->ops->reaches(carrier, rank, weir->host.card_of(&weir->host, rank, CHANNEL_TCP));
}

/* A job that could do without it goes on, and is told if it would have used it. */
static weir_status_t bypass_do_without(struct weir *weir, weir_status_t status)
{
    unsigned allowed = weir->settings.channels;
    bool is_wanted = weir->host.size > 1 && (weir->host.spans_hosts || !(allowed >> CHANNEL_SM & 1));
    if (is_wanted && !(allowed >> CHANNEL_TCP & 1)) return status;
    struct channel_report *report = &weir->channel_reports[CHANNEL_IB];
    report->info.available = false;
    snprintf(report->detail, sizeof report->detail, "%s", weir_last_error());
    if (is_wanted) log_write(&weir->settings.log, WEIR_LOG_WARN, "using tcp instead of ib: %s", report->detail);
    return WEIR_OK;
}

static weir_status_t bypass_open(struct channel_host *host, struct channel **channel)
{
    struct network *network = network_create(host, &ib_channel_ops);
    if (!network) return WEIR_ERR_NO_MEMORY;
    struct weir *weir = network->weir;
    network->channel.polls_cheaply = true;
    network->bypass_host =
        (struct bypass_host){host, bypass_tell, bypass_path_up, bypass_explain, bypass_secret, bypass_drain};
    weir_status_t status = ib_bypass_ops.open(&network->bypass_host, &network->bypass);
    if (status != WEIR_OK) return network_close(&network->channel), bypass_do_without(weir, status);
    struct bypass_card card = {(uint8_t)host->config->ib.lane_groups, !(weir->settings.channels >> CHANNEL_TCP & 1)};
    memcpy(&network->channel.card, &card, sizeof card);
    weir->bypass_network = network;
    *channel = &network->channel;
    return WEIR_OK;
}

const struct channel_ops ib_channel_ops = {
    .probe = bypass_probe, .open = bypass_open, .reaches = bypass_reaches, NETWORK_CHANNEL_OPS};

#else

static bool bypass_probe(const struct channel_config *config, char *detail, size_t capacity)
{
    (void)config;
    return snprintf(detail, capacity, "Weir was built without rdma-core's headers"), false;
}

const struct channel_ops ib_channel_ops = {.probe = bypass_probe};

#endif
