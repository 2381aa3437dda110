/* Moving a cargo's bytes: striping slices over the strands, and putting them in place at the other end. */
#include "runtime/trunk/cargo.h"
#include "runtime/trunk/loans.h"
#include "runtime/trunk/network.h"

#include <errno.h>

enum {
    SLICE_HEADER = sizeof(struct slice_header),
    FILLER_SIZE = 4096,
    FILLER_PARTS = 32,
    SLICE_PARTS = FILLER_PARTS + 3
};
/* A strand that has fallen behind makes up for this many slices at most. */
enum { LAG_SLICES = 8 };

static size_t slice_total(const struct slice_under_way *slice)
{
    return SLICE_HEADER + slice->size + 1;
}

/* Adds what is left of its bytes, up to `limit`: in its cargo's buffer, or else in `filler`. True if that was all. */
static bool slice_list_bytes(const struct slice_under_way *slice, size_t limit, char *filler, struct iovec **part)
{
    size_t done = larger(slice->done, SLICE_HEADER) - SLICE_HEADER, left = slice->size - done;
    size_t listed = smaller(left, slice->cargo ? limit : (size_t)FILLER_SIZE * FILLER_PARTS);
    if (slice->cargo && listed)
        *(*part)++ = (struct iovec){slice->cargo->passage->buffer + slice->offset + done, listed};
    for (size_t at = 0; !slice->cargo && at < listed; at += FILLER_SIZE)
        *(*part)++ = (struct iovec){filler, smaller(listed - at, FILLER_SIZE)};
    return listed == left;
}

static size_t parts_size(const struct iovec *parts, const struct iovec *end)
{
    size_t size = 0;
    for (const struct iovec *part = parts; part < end; part++) size += part->iov_len;
    return size;
}

/* ---- Sending ---- */

/* Goes on with the slice that is under way, whoever's it is. One that nobody wants is filled up and marked void. */
static void strand_write(struct strand *strand) REQUIRES(TRUNK_LOCK)
{
    static const char zeros[FILLER_SIZE], marks[] = {SLICE_VOID, SLICE_WHOLE};
    struct slice_under_way *slice = &strand->out;
    struct duct *duct = &strand->ducts[PIPE_BULK];
    while (strand->is_writing && strand_works(strand) && strand->can_write) {
        struct iovec parts[SLICE_PARTS], *part = parts;
        if (slice->done < SLICE_HEADER)
            *part++ = (struct iovec){(char *)&slice->header + slice->done, SLICE_HEADER - slice->done};
        if (slice_list_bytes(slice, SIZE_MAX, (char *)zeros, &part))
            *part++ = (struct iovec){(char *)&marks[slice->cargo != NULL], 1};

        strand->can_write = false;
        ssize_t result = duct->strand->facts.ops->send(duct->pipe, parts, (size_t)(part - parts));
        if (result < 0 && errno != EAGAIN) strand_fail(strand, errno);
        if (result <= 0) return;
        if ((size_t)result == parts_size(parts, part)) strand->can_write = true;
        duct_count(duct, (size_t)result);
        slice->done += (size_t)result;
        strand->is_writing = slice->done < slice_total(slice);
    }
    if (strand->is_writing || !slice->cargo) return;
    slice->cargo->settled += larger(slice->size, 1);
    slice->cargo = NULL;
}

bool strand_takes_slices(const struct strand *strand)
{
    const struct strand *quickest = strand->trunk->carries_small;
    return strand_works(strand) && quickest && strand->network == quickest->network;
}

static bool strand_is_free(const struct strand *strand, const struct cargo *cargo) REQUIRES(TRUNK_LOCK)
{
    return loans_suit(strand, cargo) ? loans_have_room(strand) : !strand->is_writing && strand->can_write;
}

static double strand_time_for(const struct strand *strand, size_t size)
{
    return 8 * (double)size / (double)strand->facts.bandwidth;
}

/* The strand that would finish a slice soonest. While that one is full, one at least as fast may stand in, unless the
 * user has stated the proportions. NULL if the slice must wait. */
static struct strand *strand_for_slice(const struct cargo *cargo, size_t size) REQUIRES(TRUNK_LOCK)
{
    const struct trunk *trunk = cargo->trunk;
    struct strand *due = NULL, *soonest_free = NULL;
    for (unsigned index = 0; index < trunk->strand_count; index++) {
        struct strand *strand = trunk->strands[index];
        if (!strand_takes_slices(strand)) continue;
        double end = strand->busy_until + strand_time_for(strand, size);
        if (!due || end < due->busy_until + strand_time_for(due, size)) due = strand;
        if (strand_is_free(strand, cargo) &&
            (!soonest_free || end < soonest_free->busy_until + strand_time_for(soonest_free, size)))
            soonest_free = strand;
    }
    if (!due || !soonest_free || due == soonest_free) return soonest_free;
    bool is_stated = due->facts.is_bandwidth_stated || soonest_free->facts.is_bandwidth_stated;
    return !is_stated && soonest_free->facts.bandwidth >= due->facts.bandwidth ? soonest_free : NULL;
}

static void strand_charge(struct strand *strand, size_t size) REQUIRES(TRUNK_LOCK)
{
    const struct trunk *trunk = strand->trunk;
    size_t lag = LAG_SLICES * trunk->network->weir->settings.slice_size;
    for (unsigned index = 0; index < trunk->strand_count; index++) {
        struct strand *other = trunk->strands[index];
        double earliest = strand->busy_until - strand_time_for(other, lag);
        if (other->busy_until < earliest) other->busy_until = earliest;
    }
    strand->busy_until += strand_time_for(strand, size);
}

size_t slices_send(struct cargo *cargo, size_t budget)
{
    const struct trunk *trunk = cargo->trunk;
    for (unsigned index = 0; index < trunk->strand_count; index++) strand_write(trunk->strands[index]);
    size_t extent = smaller(cargo_extent(cargo) - cargo->reach, budget), size = smaller(extent, cargo->length);
    struct strand *strand = extent ? strand_for_slice(cargo, size) : NULL;
    if (strand && loans_suit(strand, cargo)) {
        size_t lent = smaller(size, strand->facts.loan_max);
        if (loans_lend(strand, cargo, lent)) return cargo->reach += lent, strand_charge(strand, lent), lent;
        strand = strand_for_slice(cargo, size);
    }
    if (!strand) return 0;

    strand->out = (struct slice_under_way){
        .header = {htole64(cargo->entry.number), htole64(cargo->reach), htole32((uint32_t)size), htole32(cargo->epoch)},
        .offset = cargo->reach,
        .size = size,
        .cargo = cargo};
    strand->is_writing = true;
    cargo->reach += extent;
    strand_charge(strand, size);
    strand_write(strand);
    return extent;
}

void slices_probe(struct strand *strand)
{
    if (!strand->is_writing) strand->out = (struct slice_under_way){0};
    strand->is_writing = true;
    strand_write(strand);
}

/* ---- Receiving ---- */

/* Its header is in. */
static void slice_find_cargo(struct trunk *trunk, struct slice_under_way *slice) REQUIRES(TRUNK_LOCK)
{
    struct cargo *cargo = cargo_find(trunk, false, le64toh(slice->header.id));
    slice->offset = le64toh(slice->header.offset);
    slice->size = le32toh(slice->header.size);
    if (!cargo || cargo->epoch != le32toh(slice->header.epoch)) return;
    if (slice->offset <= cargo->length && slice->size <= cargo->length - slice->offset)
        slice->cargo = cargo;
    else
        trunk_fault(trunk, "it sent a slice that lies outside its message");
}

void slice_land(struct cargo *cargo, uint64_t offset, uint64_t size)
{
    cargo->settled += cargo->length ? size : 1;
    cargo->reach = larger(cargo->reach, offset + size);
    cargo->seams += cargo_seam(cargo, offset + size) - cargo_seam(cargo, offset);
    if (cargo->settled >= cargo->reach && cargo->seams != cargo_seam(cargo, cargo->reach)) {
        trunk_fault(cargo->trunk, "it sent slices that overlap");
        return;
    }
    if (cargo->settled == cargo->reach) cargo->gapless = cargo->reach;
    if (cargo->settled >= cargo_extent(cargo)) cargo_complete(cargo);
}

/* One call reads the rest of a slice and the next one's header. Returns the bytes read. */
static size_t strand_read(struct strand *strand, size_t budget) REQUIRES(TRUNK_LOCK)
{
    struct slice_under_way *slice = &strand->in;
    struct duct *duct = &strand->ducts[PIPE_BULK];
    char filler[FILLER_SIZE], tail[1 + SLICE_HEADER] = {0};
    struct iovec parts[SLICE_PARTS], *part = parts;
    bool had_header = slice->done >= SLICE_HEADER;
    if (!had_header)
        *part++ = (struct iovec){(char *)&slice->header + slice->done, SLICE_HEADER - slice->done};
    else if (slice_list_bytes(slice, budget, filler, &part))
        *part++ = (struct iovec){tail, sizeof tail};

    strand->can_read = false;
    ssize_t result = duct->strand->facts.ops->receive(duct->pipe, parts, (size_t)(part - parts));
    if (result <= 0) return duct_note_end(duct, result), 0;
    if ((size_t)result == parts_size(parts, part) || duct->is_ending) strand->can_read = true;
    slice->done += (size_t)result;
    if (had_header && slice->done >= slice_total(slice)) {
        if (slice->cargo && tail[0] == SLICE_WHOLE) slice_land(slice->cargo, slice->offset, slice->size);
        if (tail[0] != SLICE_WHOLE && tail[0] != SLICE_VOID)
            trunk_fault(strand->trunk, "it ended a slice with a mark that makes no sense");
        *slice = (struct slice_under_way){.done = slice->done - slice_total(slice)};
        memcpy(&slice->header, tail + 1, slice->done);
        had_header = false;
    }
    if (!had_header && slice->done == SLICE_HEADER) slice_find_cargo(strand->trunk, slice);
    return (size_t)result;
}

size_t slices_receive(struct trunk *trunk, struct cargo *cargo, size_t budget)
{
    size_t moved = 0;
    for (unsigned turn = 0; turn < trunk->strand_count && moved < budget; turn++) {
        struct strand *strand = trunk->strands[trunk->read_hand++ % trunk->strand_count];
        while (strand->can_read && moved < budget && (!strand->in.cargo || strand->in.cargo == cargo))
            moved += strand_read(strand, budget);
    }
    return moved;
}
