/* A trunk's strands: adding them, choosing one for small messages, and closing those that fail. */
#include "runtime/trunk/cargo.h"
#include "runtime/trunk/flow.h"
#include "runtime/trunk/loans.h"
#include "runtime/trunk/network.h"

#include <errno.h>
#include <stdio.h>

/* After a hang-up on one pipe, the others have this long to bring the peer's last frames. */
#define LAST_WORDS (400 * MILLISECOND)
static bool fault_is_hang_up(int fault)
{
    return fault == STRAND_HUNG_UP || fault == ECONNRESET || fault == EPIPE;
}

void strand_fail(struct strand *strand, int fault)
{
    int none = 0;
    atomic_compare_exchange_strong(&strand->fault, &none, fault);
    trunk_needs_upkeep_now(strand->trunk);
}

void duct_note_end(struct duct *duct, ssize_t result)
{
    if (result < 0 && errno == EAGAIN) return;
    duct->has_ended = true;
    strand_fail(duct->strand, result < 0 ? errno : STRAND_HUNG_UP);
}

/* Measurements are rough, and a change sends frames again, so they must differ clearly. */
static bool strand_is_quicker(const struct strand *strand, const struct strand *rival)
{
    bool is_stated = strand->facts.is_latency_stated || rival->facts.is_latency_stated;
    return strand->facts.latency < rival->facts.latency / (is_stated ? 1 : 2);
}

struct duct *strand_duct_for(struct strand *strand, const struct flow *flow)
{
    unsigned index = flow_index(flow);
    bool has_own = index >= PRIORITIES && index + 1 < strand->facts.pipe_count;
    return &strand->ducts[has_own ? index + 1 : index % PRIORITIES];
}

/* Of the bypass's strands, or of the carrier's. `best` has the place now, and may be NULL. */
static struct strand *trunk_quickest_strand(const struct trunk *trunk, bool is_bypass, struct strand *best)
{
    if (best && (!strand_works(best) || strand_is_bypass(best) != is_bypass)) best = NULL;
    for (unsigned index = 0; index < trunk->strand_count; index++) {
        struct strand *strand = trunk->strands[index];
        if (strand_works(strand) && strand_is_bypass(strand) == is_bypass && (!best || strand_is_quicker(strand, best)))
            best = strand;
    }
    return best;
}

static void trunk_choose_strand(struct trunk *trunk) REQUIRES(TRUNK_LOCK)
{
    trunk->carries_control = trunk_quickest_strand(trunk, false, trunk->carries_control);
    trunk->carries_small = trunk_quickest_strand(trunk, true, trunk->carries_small);
    if (!trunk->carries_small && trunk->carrier_takes_data) trunk->carries_small = trunk->carries_control;
    trunk_for_each_flow(flow, trunk) {
        struct strand *strand = flow == trunk->control ? trunk->carries_control : trunk->carries_small;
        flow_move(flow, strand ? strand_duct_for(strand, flow) : NULL);
    }
}

/* Closed strands are kept for their figures, until their places are needed. NULL if all are open. */
static struct strand **trunk_place_strand(struct trunk *trunk) REQUIRES(TRUNK_LOCK)
{
    if (trunk->strand_count < STRANDS_MAX) return &trunk->strands[trunk->strand_count++];
    for (unsigned index = 0; index < STRANDS_MAX; index++)
        if (!trunk->strands[index]->path) return &trunk->strands[index];
    return NULL;
}

static struct strand *strand_create(struct trunk *trunk, struct network *network, struct path *path) UNSHARED
{
    struct strand *strand = malloc(sizeof *strand + path->pipe_count * sizeof *strand->ducts);
    struct loans *loans = network->bypass ? calloc(1, sizeof *loans) : NULL;
    if (!strand || (network->bypass && !loans)) return free(strand), free(loans), NULL;
    *strand = (struct strand){
        .trunk = trunk, .network = network, .path = path, .facts = *path, .can_write = true, .loans = loans};
    for (unsigned index = 0; index < path->pipe_count; index++) {
        enum pipe_role role = pipe_role_at(index);
        strand->ducts[index] = (struct duct){.strand = strand,
                                             .pipe = path->pipes[index],
                                             .role = role,
                                             .is_shared = network != trunk->network,
                                             .flow = role == PIPE_BULK ? NULL : &trunk->flows[role]};
        path->pipes[index]->user = &strand->ducts[index];
    }
    return strand;
}

bool strand_add(struct trunk *trunk, struct network *network, struct path *path)
{
    struct strand *strand = strand_create(trunk, network, path);
    if (!strand) return false;
    trunk_lock(trunk);
    struct strand **place = trunk_place_strand(trunk);
    if (place) {
        strand->busy_until = trunk->carries_small ? trunk->carries_small->busy_until : 0;
        free(*place);
        *place = strand;
        trunk_choose_strand(trunk);
        network_announce(trunk->network, trunk->cargo_lanes);
    } else {
        free(strand->loans);
        free(strand);
    }
    trunk_unlock(trunk);
    return place;
}

void strand_close(struct strand *strand, const char *reason)
{
    struct trunk *trunk = strand->trunk;
    struct network *network = strand->network;
    struct path *path = strand->path;
    lock_word_take(&network->gate);
    network->recent = NULL;
    for (struct duct *duct = strand->ducts; duct < strand->ducts + path->pipe_count; duct++)
        if (duct->role != PIPE_BULK) intake_forget(&trunk->network->intakes[duct->role], duct);

    trunk_lock(trunk);
    strand->fault = STRAND_CLOSED_THERE;
    loans_void(strand);
    strand->path = NULL;
    strand->can_read = false;
    strand->in.cargo = strand->out.cargo = NULL;
    trunk_choose_strand(trunk);
    flow_tell(trunk->control, SIGNAL_CLOSED, path->id);
    cargoes_take_again(trunk);
    network_announce(trunk->network, trunk->cargo_lanes);
    trunk_unlock(trunk);

    if (network->bypass)
        network->bypass->ops->close_path(path);
    else
        network->carrier->ops->close_path(network->carrier, path, reason);
    lock_word_release(&network->gate);
}

static void strand_explain(const struct strand *strand, char *text, size_t capacity)
{
    const struct trunk *trunk = strand->trunk;
    int fault = strand->fault;
    if (trunk->has_closed) {
        snprintf(text, capacity, "it closed its runtime");
    } else if (trunk->was_dismissed) {
        snprintf(text, capacity,
                 trunk->was_evicted ? "it evicted this process" : "it gave up on this process; its log says why");
    } else if (fault_is_hang_up(fault) || fault == STRAND_CLOSED_THERE) {
        snprintf(text, capacity, "it hung up (%s): its process died, or left without weir_close", strand->facts.text);
    } else {
        errno = fault == STRAND_SILENT ? ETIMEDOUT : fault;
        snprintf(text, capacity, "its host stopped answering or taking data (%s): %m; see WEIR_PEER_TIMEOUT",
                 strand->facts.text);
    }
}

static bool strand_is_due_to_close(struct strand *strand, int64_t now)
{
    if (!strand->close_at) {
        bool pipes_end = fault_is_hang_up(strand->fault) || (strand_is_bypass(strand) && strand->fault > 0);
        strand->close_at = now + (pipes_end ? LAST_WORDS : 0);
        trunk_lock(strand->trunk);
        trunk_choose_strand(strand->trunk);
        network_announce(strand->trunk->network, strand->trunk->cargo_lanes);
        trunk_unlock(strand->trunk);
    }
    bool has_said_all = true;
    for (const struct duct *duct = strand->ducts; duct < strand->ducts + strand->facts.pipe_count; duct++)
        has_said_all &= duct->role == PIPE_BULK || duct->has_ended;
    return now >= strand->close_at || has_said_all;
}

/* With the carrier's last strand the peer is lost. First the bypass's strands bring what has arrived by them. True
 * while one of those is open. */
static bool trunk_hang_up_bypass(struct trunk *trunk)
{
    bool is_open = false;
    for (unsigned index = 0; index < trunk->strand_count; index++) {
        struct strand *strand = trunk->strands[index];
        if (!strand->path || !strand_is_bypass(strand)) continue;
        is_open = true;
        if (!strand_works(strand)) continue;
        strand->network->bypass->ops->hang_up(strand->path);
        strand_fail(strand, STRAND_HUNG_UP);
    }
    return is_open;
}

bool strands_review(struct trunk *trunk, bool awaits_peer, int64_t now)
{
    awaits_peer = strands_listen(trunk, awaits_peer, now);
    bool is_failing = false;
    for (unsigned index = 0; index < trunk->strand_count; index++) {
        struct strand *strand = trunk->strands[index];
        if (!strand->path || strand_works(strand)) continue;
        if (!strand_is_due_to_close(strand, now) ||
            (!trunk->carries_control && !strand_is_bypass(strand) && trunk_hang_up_bypass(trunk))) {
            is_failing = true;
            continue;
        }
        char reason[ERROR_TEXT_SIZE];
        strand_explain(strand, reason, sizeof reason);
        if (trunk->carries_control && !trunk->has_closed && !trunk->was_dismissed && !fault_is_hang_up(strand->fault))
            log_write(&trunk->network->weir->settings.log, WEIR_LOG_WARN,
                      "a path to peer %d has failed, and the others take over: %s", trunk->peer, strand->facts.text);
        if (!trunk->carries_control && strand_is_bypass(strand)) trunk_needs_upkeep_now(trunk);
        strand_close(strand, reason);
    }
    return is_failing || awaits_peer;
}
