/* Telling of a trunk's paths. */
#include "runtime/trunk/cargo.h"
#include "runtime/trunk/network.h"

#include <stdio.h>

static enum channel_kind strand_channel(const struct strand *strand)
{
    return strand_is_bypass(strand) ? CHANNEL_IB : CHANNEL_TCP;
}

enum channel_kind trunk_channel(struct trunk *trunk)
{
    trunk_lock(trunk);
    enum channel_kind kind =
        trunk->carries_small ? strand_channel(trunk->carries_small) : network_rail(trunk->network)->kind;
    trunk_unlock(trunk);
    return kind;
}

static const char *strand_duty(const struct strand *strand) REQUIRES(TRUNK_LOCK)
{
    if (!strand_works(strand)) return "failed:";
    if (strand_takes_slices(strand)) return "large messages also by";
    return strand->trunk->carrier_takes_data ? "tcp stands by on" : "wired up by tcp on";
}

void trunk_describe(struct trunk *trunk, char *text, size_t capacity)
{
    trunk_lock(trunk);
    const struct strand *quickest = trunk->carries_small;
    size_t used = (size_t)snprintf(text, capacity, "%s", quickest ? quickest->facts.text : "no path works");
    bool lacks_bypass = trunk->network->bypass && !(quickest && strand_is_bypass(quickest));
    if ((lacks_bypass || trunk->bypass_trouble) && used < capacity)
        used += (size_t)snprintf(text + used, capacity - used, "; %s: %s",
                                 lacks_bypass ? "not ib" : "no further path by ib",
                                 trunk->bypass_trouble ? trunk->bypass_trouble : "it is being connected");
    for (unsigned index = 0; index < trunk->strand_count && used < capacity; index++) {
        const struct strand *strand = trunk->strands[index];
        if (strand != quickest)
            used += (size_t)snprintf(text + used, capacity - used, "; %s %s", strand_duty(strand), strand->facts.text);
    }
    trunk_unlock(trunk);
}

void trunk_explain_stranding(const struct trunk *trunk, char text[ERROR_TEXT_SIZE])
{
    snprintf(text, ERROR_TEXT_SIZE, "ib does not reach it, and WEIR_CHANNELS here or there leaves out tcp: %s",
             trunk->bypass_trouble ? trunk->bypass_trouble : "out of memory");
}

bool trunk_report_path(struct trunk *trunk, size_t index, weir_path_t *path)
{
    trunk_lock(trunk);
    const struct strand *strand = index < trunk->strand_count ? trunk->strands[index] : NULL;
    if (strand) {
        *path = (weir_path_t){.channel = settings_channel_name(strand_channel(strand)),
                              .is_up = strand_works(strand),
                              .carries_small = strand == trunk->carries_small,
                              .bandwidth = strand->facts.bandwidth,
                              .latency_ns = strand->facts.latency};
        memcpy(path->interface, strand->facts.interface, sizeof path->interface);
        for (const struct duct *duct = strand->ducts; duct < strand->ducts + strand->facts.pipe_count; duct++)
            *(duct->role == PIPE_BULK ? &path->large_bytes : &path->small_bytes) += duct->bytes_sent;
    }
    trunk_unlock(trunk);
    return strand;
}
