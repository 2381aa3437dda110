/* Finding the carrier's strands whose other host no longer answers. A bypass's device reports that by itself. */
#include "runtime/trunk/cargo.h"
#include "runtime/trunk/network.h"

/* A strand that is silent for this long is given up, if another is answered. Otherwise it has WEIR_PEER_TIMEOUT. */
#define SILENCE_MAX SECOND
/* Asking costs system calls, so it is done this often, and only while the peer owes something. */
#define SILENCE_REVIEW (200 * MILLISECOND)

enum { DEAD_PIPE_REVIEWS = 15, OUTAGE_REVIEWS = 3 };

static bool strand_is_listened_to(const struct strand *strand)
{
    return strand_works(strand) && !strand_is_bypass(strand);
}

static bool trunk_has_spare_strand(const struct trunk *trunk)
{
    unsigned count = 0;
    for (unsigned index = 0; index < trunk->strand_count; index++) count += !strand_is_bypass(trunk->strands[index]);
    return count > 1;
}

/* Whether the peer's host answers on some strand. Each is sent something, so that the next review can tell. */
static bool strands_are_answered(struct trunk *trunk)
{
    bool is_answered = false;
    trunk_lock(trunk);
    for (unsigned index = 0; index < trunk->strand_count; index++) {
        struct strand *strand = trunk->strands[index];
        if (!strand_is_listened_to(strand)) continue;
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
    if (!trunk_has_spare_strand(trunk)) return false;
    if (!strands_are_answered(trunk)) return strand->silent_with_all++, false;
    bool has_dead_pipe = ++strand->silent_alone >= DEAD_PIPE_REVIEWS && strand->silent_with_all < OUTAGE_REVIEWS;
    return has_dead_pipe || strand->facts.ops->quiet(strand->path) >= SILENCE_MAX;
}

static void strands_check_silence(struct trunk *trunk)
{
    int64_t peer_timeout = deadline_after(0, trunk->network->weir->settings.channel.peer_timeout);
    for (unsigned index = 0; index < trunk->strand_count; index++) {
        struct strand *strand = trunk->strands[index];
        int64_t silence = strand_is_listened_to(strand) ? strand->facts.ops->silence(strand->path) : 0;
        if (!silence)
            strand->silent_alone = strand->silent_with_all = 0;
        else if (silence >= peer_timeout || strand_should_make_way(strand))
            strand_fail(strand, STRAND_SILENT);
    }
}

bool strands_listen(struct trunk *trunk, bool awaits_peer, int64_t now)
{
    /* Nobody acknowledges an acknowledgement, yet one that is stuck must take another strand. */
    const struct strand *quickest = trunk_has_spare_strand(trunk) ? trunk->carries_control : NULL;
    if (!awaits_peer && quickest) awaits_peer = quickest->facts.ops->is_sending(quickest->path);
    if (awaits_peer && now - trunk->listened_at >= SILENCE_REVIEW) {
        trunk->listened_at = now;
        strands_check_silence(trunk);
    }
    return awaits_peer;
}
