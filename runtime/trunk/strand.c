/* A trunk's strands: adding them, choosing one for small messages, and closing those that fail. */
#include "runtime/trunk/cargo.h"
#include "runtime/trunk/flow.h"
#include "runtime/trunk/network.h"

#include <errno.h>
#include <stdio.h>

/* After a hang-up on one pipe, the others have this long to bring the peer's last frames. */
#define LAST_WORDS (400 * MILLISECOND)
/* A strand that is silent for this long is given up, if another is answered. Otherwise it has WEIR_PEER_TIMEOUT. */
#define SILENCE_MAX SECOND
/* Asking costs system calls, so it is done this often, and only while the peer owes something. */
#define SILENCE_REVIEW (200 * MILLISECOND)

enum { DEAD_PIPE_REVIEWS = 15, OUTAGE_REVIEWS = 3 };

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

static void trunk_choose_strand(struct trunk *trunk) REQUIRES(TRUNK_LOCK)
{
    struct strand *best = trunk->carries_small && strand_works(trunk->carries_small) ? trunk->carries_small : NULL;
    for (unsigned index = 0; index < trunk->strand_count; index++) {
        struct strand *strand = trunk->strands[index];
        if (strand_works(strand) && (!best || strand_is_quicker(strand, best))) best = strand;
    }
    trunk->carries_small = best;
    for (int priority = 0; priority < PRIORITIES; priority++)
        flow_move(&trunk->flows[priority], best ? &best->ducts[priority] : NULL);
}

/* Closed strands are kept for their figures, until their places are needed. */
static struct strand *trunk_place_strand(struct trunk *trunk) REQUIRES(TRUNK_LOCK)
{
    for (unsigned index = 0; trunk->strand_count == PATHS_MAX && index < PATHS_MAX; index++)
        if (!trunk->strands[index]->path) return trunk->strands[index];
    struct strand *strand = trunk->strand_count < PATHS_MAX ? malloc(sizeof *strand) : NULL;
    if (strand) trunk->strands[trunk->strand_count++] = strand;
    return strand;
}

bool strand_add(struct trunk *trunk, struct path *path)
{
    trunk_lock(trunk);
    double busy_until = trunk->carries_small ? trunk->carries_small->busy_until : 0;
    struct strand *strand = trunk_place_strand(trunk);
    if (strand) {
        *strand =
            (struct strand){.trunk = trunk, .path = path, .facts = *path, .can_write = true, .busy_until = busy_until};
        for (enum pipe_role role = 0; role < PIPE_ROLES; role++) {
            strand->ducts[role] = (struct duct){.strand = strand, .pipe = path->pipes[role], .role = role};
            path->pipes[role]->user = &strand->ducts[role];
        }
        trunk_choose_strand(trunk);
    }
    trunk_unlock(trunk);
    return strand;
}

void strand_close(struct strand *strand, const char *reason)
{
    struct trunk *trunk = strand->trunk;
    struct network *network = trunk->network;
    struct path *path = strand->path;
    lock_word_take(&network->gate);
    network->recent = NULL;
    for (int priority = 0; priority < PRIORITIES; priority++)
        intake_forget(&network->intakes[priority], &strand->ducts[priority]);

    trunk_lock(trunk);
    strand->fault = STRAND_CLOSED_THERE;
    strand->path = NULL;
    strand->can_read = false;
    strand->in.cargo = strand->out.cargo = NULL;
    trunk_choose_strand(trunk);
    flow_tell(&trunk->flows[WEIR_PRIORITY_HIGH], SIGNAL_CLOSED, path->id);
    cargoes_take_again(trunk);
    network_announce(network, trunk->cargo_lanes);
    trunk_unlock(trunk);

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

/* Whether the peer's host answers on some strand. Each is sent something, so that the next review can tell. */
static bool strands_are_answered(struct trunk *trunk)
{
    bool is_answered = false;
    trunk_lock(trunk);
    for (unsigned index = 0; index < trunk->strand_count; index++) {
        struct strand *strand = trunk->strands[index];
        if (!strand_works(strand)) continue;
        is_answered |= strand->facts.ops->quiet(strand->path) < 2 * SILENCE_REVIEW;
        slices_probe(strand);
    }
    trunk_unlock(trunk);
    return is_answered;
}

/* While all are silent, none is given up early: the two ends might not spare the same one. For the same reason, one
 * pipe's silence counts only if it is not the kernel's backing off after such an outage. */
static bool strand_should_make_way(struct strand *strand)
{
    struct trunk *trunk = strand->trunk;
    if (trunk->strand_count == 1) return false;
    if (!strands_are_answered(trunk)) return strand->silent_with_all++, false;
    bool has_dead_pipe = ++strand->silent_alone >= DEAD_PIPE_REVIEWS && strand->silent_with_all < OUTAGE_REVIEWS;
    return has_dead_pipe || strand->facts.ops->quiet(strand->path) >= SILENCE_MAX;
}

static void strands_check_silence(struct trunk *trunk)
{
    int64_t peer_timeout = deadline_after(0, trunk->network->weir->settings.channel.peer_timeout);
    for (unsigned index = 0; index < trunk->strand_count; index++) {
        struct strand *strand = trunk->strands[index];
        int64_t silence = strand_works(strand) ? strand->facts.ops->silence(strand->path) : 0;
        if (!silence)
            strand->silent_alone = strand->silent_with_all = 0;
        else if (silence >= peer_timeout || strand_should_make_way(strand))
            strand_fail(strand, STRAND_SILENT);
    }
}

static bool strand_is_due_to_close(struct strand *strand, int64_t now)
{
    if (!strand->close_at) {
        strand->close_at = now + (fault_is_hang_up(strand->fault) ? LAST_WORDS : 0);
        trunk_lock(strand->trunk);
        trunk_choose_strand(strand->trunk);
        network_announce(strand->trunk->network, strand->trunk->cargo_lanes);
        trunk_unlock(strand->trunk);
    }
    return now >= strand->close_at || (strand->ducts[PIPE_HIGH].has_ended && strand->ducts[PIPE_LOW].has_ended);
}

bool strands_review(struct trunk *trunk, bool awaits_peer, int64_t now)
{
    /* Nobody acknowledges an acknowledgement, yet one that is stuck must take another strand. */
    const struct strand *quickest = trunk->strand_count > 1 ? trunk->carries_small : NULL;
    if (!awaits_peer && quickest) awaits_peer = quickest->facts.ops->is_sending(quickest->path);
    if (awaits_peer && now - trunk->listened_at >= SILENCE_REVIEW) {
        trunk->listened_at = now;
        strands_check_silence(trunk);
    }
    bool is_failing = false;
    for (unsigned index = 0; index < trunk->strand_count; index++) {
        struct strand *strand = trunk->strands[index];
        if (!strand->path || strand_works(strand)) continue;
        if (!strand_is_due_to_close(strand, now)) {
            is_failing = true;
            continue;
        }
        char reason[ERROR_TEXT_SIZE];
        strand_explain(strand, reason, sizeof reason);
        if (trunk->carries_small && !trunk->has_closed && !trunk->was_dismissed && !fault_is_hang_up(strand->fault))
            log_write(&trunk->network->weir->settings.log, WEIR_LOG_WARN,
                      "a path to peer %d has failed, and the others take over: %s", trunk->peer, strand->facts.text);
        strand_close(strand, reason);
    }
    return is_failing || awaits_peer;
}

void trunk_describe(struct trunk *trunk, char *text, size_t capacity)
{
    trunk_lock(trunk);
    const struct strand *quickest = trunk->carries_small;
    size_t used = (size_t)snprintf(text, capacity, "%s", quickest ? quickest->facts.text : "no path works");
    for (unsigned index = 0; index < trunk->strand_count && used < capacity; index++) {
        const struct strand *strand = trunk->strands[index];
        if (strand != quickest)
            used += (size_t)snprintf(text + used, capacity - used, "; %s %s",
                                     strand_works(strand) ? "large messages also by" : "failed:", strand->facts.text);
    }
    trunk_unlock(trunk);
}

bool trunk_report_path(struct trunk *trunk, size_t index, weir_path_t *path)
{
    trunk_lock(trunk);
    const struct strand *strand = index < trunk->strand_count ? trunk->strands[index] : NULL;
    if (strand) {
        memcpy(path->interface, strand->facts.interface, sizeof path->interface);
        path->is_up = strand_works(strand);
        path->carries_small = strand == trunk->carries_small;
        path->bandwidth = strand->facts.bandwidth;
        path->latency_ns = strand->facts.latency;
        path->small_bytes = strand->ducts[PIPE_HIGH].bytes_sent + strand->ducts[PIPE_LOW].bytes_sent;
        path->large_bytes = strand->ducts[PIPE_BULK].bytes_sent;
    }
    trunk_unlock(trunk);
    return strand;
}
