/* A trunk's lines: adding them, choosing one for small messages, and closing those that fail. */
#include "runtime/trunk/cargo.h"
#include "runtime/trunk/flow.h"
#include "runtime/trunk/network.h"

#include <errno.h>
#include <stdio.h>

/* After a hang-up on one pipe, the others have this long to bring the peer's last frames. */
#define LAST_WORDS (400 * MILLISECOND)
/* A line that is silent for this long is given up, if another works. The last one has WEIR_PEER_TIMEOUT. */
#define SILENCE_MAX SECOND

static bool fault_is_hang_up(int fault)
{
    return fault == LINE_HUNG_UP || fault == ECONNRESET || fault == EPIPE;
}

void line_fail(struct line *line, int fault)
{
    int none = 0;
    atomic_compare_exchange_strong(&line->fault, &none, fault);
    trunk_needs_upkeep_now(line->trunk);
}

void duct_note_end(struct duct *duct, ssize_t result)
{
    if (result < 0 && errno == EAGAIN) return;
    duct->has_ended = true;
    line_fail(duct->line, result < 0 ? errno : LINE_HUNG_UP);
}

/* Measurements are rough, and a change sends frames again, so they must differ clearly. */
static bool line_is_quicker(const struct line *line, const struct line *rival)
{
    bool is_stated = line->facts.is_latency_stated || rival->facts.is_latency_stated;
    return line->facts.latency < rival->facts.latency / (is_stated ? 1 : 2);
}

static void trunk_choose_line(struct trunk *trunk) REQUIRES(TRUNK_LOCK)
{
    struct line *best = trunk->carries_small && line_works(trunk->carries_small) ? trunk->carries_small : NULL;
    for (unsigned index = 0; index < trunk->line_count; index++) {
        struct line *line = trunk->lines[index];
        if (line_works(line) && (!best || line_is_quicker(line, best))) best = line;
    }
    trunk->carries_small = best;
    for (int priority = 0; priority < PRIORITIES; priority++)
        flow_move(&trunk->flows[priority], best ? &best->ducts[priority] : NULL);
}

/* Closed lines are kept for their figures, until their places are needed. */
static struct line *trunk_place_line(struct trunk *trunk) REQUIRES(TRUNK_LOCK)
{
    for (unsigned index = 0; trunk->line_count == PATHS_MAX && index < PATHS_MAX; index++)
        if (!trunk->lines[index]->path) return trunk->lines[index];
    struct line *line = trunk->line_count < PATHS_MAX ? malloc(sizeof *line) : NULL;
    if (line) trunk->lines[trunk->line_count++] = line;
    return line;
}

bool line_add(struct trunk *trunk, struct path *path)
{
    trunk_lock(trunk);
    double busy_until = trunk->carries_small ? trunk->carries_small->busy_until : 0;
    struct line *line = trunk_place_line(trunk);
    if (line) {
        *line = (struct line){.trunk = trunk, .path = path, .facts = *path, .can_write = true, .busy_until = busy_until};
        for (enum pipe_role role = 0; role < PIPE_ROLES; role++) {
            line->ducts[role] = (struct duct){.line = line, .pipe = path->pipes[role], .role = role};
            path->pipes[role]->user = &line->ducts[role];
        }
        trunk_choose_line(trunk);
    }
    trunk_unlock(trunk);
    return line;
}

void line_close(struct line *line, const char *reason)
{
    struct trunk *trunk = line->trunk;
    struct network *network = trunk->network;
    struct path *path = line->path;
    lock_word_take(&network->gate);
    for (int priority = 0; priority < PRIORITIES; priority++)
        intake_forget(&network->intakes[priority], &line->ducts[priority]);

    trunk_lock(trunk);
    line->fault = LINE_CLOSED_THERE;
    line->path = NULL;
    line->can_read = false;
    line->in.cargo = line->out.cargo = NULL;
    trunk_choose_line(trunk);
    flow_tell(&trunk->flows[WEIR_PRIORITY_HIGH], SIGNAL_CLOSED, path->id);
    cargoes_take_again(trunk);
    network_announce(network, trunk->cargo_lanes);
    trunk_unlock(trunk);

    network->carrier->ops->close_path(network->carrier, path, reason);
    lock_word_release(&network->gate);
}

static void line_explain(const struct line *line, char *text, size_t capacity)
{
    const struct trunk *trunk = line->trunk;
    int fault = line->fault;
    if (trunk->has_closed) {
        snprintf(text, capacity, "it closed its runtime");
    } else if (trunk->was_dismissed) {
        snprintf(text, capacity, trunk->was_evicted ? "it evicted this process" : "it gave up on this process; its log says why");
    } else if (fault_is_hang_up(fault) || fault == LINE_CLOSED_THERE) {
        snprintf(text, capacity, "it hung up (%s): its process died, or left without weir_close", line->facts.text);
    } else {
        errno = fault == LINE_SILENT ? ETIMEDOUT : fault;
        snprintf(text, capacity, "its host stopped answering or taking data (%s): %m; see WEIR_PEER_TIMEOUT",
                 line->facts.text);
    }
}

/* Asking costs system calls, so it is done only while the peer owes something. */
static void lines_check_silence(struct trunk *trunk)
{
    const struct carrier *carrier = trunk->network->carrier;
    unsigned working = 0;
    for (unsigned index = 0; index < trunk->line_count; index++) working += line_works(trunk->lines[index]);
    for (unsigned index = 0; index < trunk->line_count && working > 1; index++) {
        struct line *line = trunk->lines[index];
        if (!line_works(line) || carrier->ops->silence(line->path) < SILENCE_MAX) continue;
        line_fail(line, LINE_SILENT);
        working--;
    }
}

static bool line_is_due_to_close(struct line *line, int64_t now)
{
    if (!line->close_at) {
        line->close_at = now + (fault_is_hang_up(line->fault) ? LAST_WORDS : 0);
        trunk_lock(line->trunk);
        trunk_choose_line(line->trunk);
        network_announce(line->trunk->network, line->trunk->cargo_lanes);
        trunk_unlock(line->trunk);
    }
    return now >= line->close_at || (line->ducts[PIPE_HIGH].has_ended && line->ducts[PIPE_LOW].has_ended);
}

bool lines_review(struct trunk *trunk, bool awaits_peer, int64_t now)
{
    if (awaits_peer) lines_check_silence(trunk);
    bool is_failing = false;
    for (unsigned index = 0; index < trunk->line_count; index++) {
        struct line *line = trunk->lines[index];
        if (!line->path || line_works(line)) continue;
        if (!line_is_due_to_close(line, now)) {
            is_failing = true;
            continue;
        }
        char reason[ERROR_TEXT_SIZE];
        line_explain(line, reason, sizeof reason);
        if (trunk->carries_small && !trunk->has_closed && !trunk->was_dismissed && !fault_is_hang_up(line->fault))
            log_write(&trunk->network->weir->settings.log, WEIR_LOG_WARN,
                      "a path to peer %d has failed, and the others take over: %s", trunk->peer, line->facts.text);
        line_close(line, reason);
    }
    return is_failing;
}

void trunk_describe(struct trunk *trunk, char *text, size_t capacity)
{
    trunk_lock(trunk);
    const struct line *quickest = trunk->carries_small;
    size_t used = (size_t)snprintf(text, capacity, "%s", quickest ? quickest->facts.text : "no path works");
    for (unsigned index = 0; index < trunk->line_count && used < capacity; index++) {
        const struct line *line = trunk->lines[index];
        if (line != quickest)
            used += (size_t)snprintf(text + used, capacity - used, "; %s %s",
                                     line_works(line) ? "large messages also by" : "failed:", line->facts.text);
    }
    trunk_unlock(trunk);
}

bool trunk_report_path(struct trunk *trunk, size_t index, weir_path_t *path)
{
    trunk_lock(trunk);
    const struct line *line = index < trunk->line_count ? trunk->lines[index] : NULL;
    if (line) {
        memcpy(path->interface, line->facts.interface, sizeof path->interface);
        path->is_up = line_works(line);
        path->carries_small = line == trunk->carries_small;
        path->bandwidth = line->facts.bandwidth;
        path->latency_ns = line->facts.latency;
        path->small_bytes = line->ducts[PIPE_HIGH].bytes_sent + line->ducts[PIPE_LOW].bytes_sent;
        path->large_bytes = line->ducts[PIPE_BULK].bytes_sent;
    }
    trunk_unlock(trunk);
    return line;
}
