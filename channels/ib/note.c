/* Packs and unpacks notes. One walk over a note's parts serves both ways. */
#include "channels/ib/note.h"

#include <stddef.h>
#include <string.h>

_Static_assert(sizeof(struct ib_note) + sizeof(uint32_t) <= NOTE_SIZE_MAX, "the longest note fits");

/* It has either `from` or `to`. */
struct ib_packer {
    const char *from;
    char *to;
    size_t done, size;
};

static bool ib_pack_bytes(struct ib_packer *packer, void *part, size_t size)
{
    if (size > packer->size - packer->done) return false;
    if (packer->to)
        memcpy(packer->to + packer->done, part, size);
    else
        memcpy(part, packer->from + packer->done, size);
    packer->done += size;
    return true;
}

static bool ib_pack_count(struct ib_packer *packer, uint32_t *count, size_t most)
{
    return ib_pack_bytes(packer, count, sizeof *count) && *count <= most;
}

static bool ib_pack_roster(struct ib_packer *packer, struct ib_roster *roster)
{
    if (!ib_pack_count(packer, &roster->ports.count, IB_PORTS_MAX)) return false;
    for (unsigned i = 0; i < roster->ports.count; i++) {
        struct ib_port *port = &roster->ports.at[i];
        if (!ib_pack_bytes(packer, &roster->limits[i], sizeof roster->limits[i]) ||
            !ib_pack_bytes(packer, port, offsetof(struct ib_port, gids)) || port->gid_count > IB_GIDS_MAX ||
            !ib_pack_bytes(packer, port->gids, port->gid_count * sizeof *port->gids))
            return false;
    }
    return true;
}

static bool ib_pack_note(struct ib_packer *packer, struct ib_note *note)
{
    struct ib_detail *detail = &note->detail;
    uint32_t length = (uint32_t)strlen(note->text);
    return ib_pack_bytes(packer, &note->head, sizeof note->head) && ib_pack_roster(packer, &note->roster) &&
           ib_pack_count(packer, &detail->count, sizeof detail->words / sizeof *detail->words) &&
           ib_pack_bytes(packer, detail->words, detail->count * sizeof *detail->words) &&
           ib_pack_count(packer, &length, sizeof note->text - 1) && ib_pack_bytes(packer, note->text, length);
}

void ib_note_tell(struct ib *ib, int rank, struct ib_note *note)
{
    char bytes[NOTE_SIZE_MAX];
    struct ib_packer packer = {.to = bytes, .size = sizeof bytes};
    if (ib_pack_note(&packer, note)) ib->host->tell(ib->host, rank, bytes, packer.done);
}

static bool ib_note_is_sound(const struct ib_note *note)
{
    const struct ib_ports *ports = &note->roster.ports;
    if (note->head.kind >= IB_NOTE_KINDS || !ib_ports_are_sound(ports)) return false;
    for (unsigned i = 0; i < ports->count; i++) {
        unsigned frame_queues = note->roster.limits[i].frame_queues;
        if (frame_queues < 1 || frame_queues > IB_QUEUES_MAX) return false;
    }
    if (note->head.kind != IB_NOTE_REQUEST) return true;
    return note->head.id && ports->count == IB_SIDES && ports->at[IB_INITIATOR].gid_count == 1 &&
           ports->at[IB_RESPONDER].gid_count == 1 &&
           ports->at[IB_INITIATOR].transport == ports->at[IB_RESPONDER].transport;
}

bool ib_note_read(struct ib_note *note, const void *bytes, size_t size)
{
    memset(note, 0, sizeof *note);
    struct ib_packer packer = {.from = bytes, .size = size};
    if (!ib_pack_note(&packer, note) || packer.done != size) return false;
    /* The text ends up in errors and logs. */
    for (char *at = note->text; *at; at++)
        if ((unsigned char)*at < ' ' || *at == '\x7f') *at = '?';
    return ib_note_is_sound(note);
}

void ib_roster_pick(struct ib_roster *ends, const struct ib_roster *from, unsigned port, unsigned gid)
{
    ends->limits[ends->ports.count] = from->limits[port];
    struct ib_port *end = &ends->ports.at[ends->ports.count++];
    *end = from->ports.at[port];
    memset(end->gids, 0, sizeof end->gids);
    end->gids[0] = from->ports.at[port].gids[gid];
    end->gid_count = 1;
}
