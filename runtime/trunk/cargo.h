/* A cargo: one end of a large message on a trunk. It goes straight between its buffer and the bulk pipes.
 *
 * The receiver says TAKE, and the sender sends slices. The receiver decides how it ends, and says GOT or STOP. A sender
 * that revokes says RECALL; it is free at once if some slice has yet to go, and otherwise in doubt until the answer.
 * When a path closes, the receiver says TAKE again with a new epoch, and discards the slices of older ones. */
#pragma once

#include "runtime/trunk/trunk.h"

struct cargo {
    struct trunk *trunk;
    struct passage *passage;
    struct table_entry entry; /* By whether it is the sender's, and its id. */
    node_t node;
    struct link link; /* Among the trunk's moving ones; otherwise empty. */
    enum passage_state state;
    size_t length; /* That the receiver wants. */
    uint32_t epoch;
    bool is_copied; /* One end could not pin its buffer. */
    unsigned loans;
    int64_t grace_ends; /* For those, once it has ended; 0 until then. */

    /* In this epoch. An empty message counts as one byte, so that it too ends with a slice. */
    uint64_t reach;     /* The end of the farthest slice that was begun here, or has landed here. */
    uint64_t settled;   /* Bytes that have gone or landed whole. */
    uint64_t gapless;   /* The receiver has all before this. */
    uint64_t seams;     /* See cargo_seam. */
    int64_t doubt_ends; /* 0 until the sender recalls it. */
};

#define trunk_unlock(trunk) mutex_unlock_as(&(trunk)->lock, TRUNK_LOCK)
void trunk_lock(struct trunk *trunk) ACQUIRES(TRUNK_LOCK);

/* See struct channel_ops. */
bool cargo_offer(struct channel *channel, struct passage *passage, bool is_matched, struct ticket *ticket);
bool cargo_accept(struct channel *channel, struct passage *passage, struct ticket ticket);
void cargo_decline(struct channel *channel, struct route route, struct ticket ticket);
enum passage_state cargo_advance(struct channel *channel, struct passage *passage, size_t budget, size_t *moved);
void cargo_revoke(struct channel *channel, struct passage *passage);
void cargo_finish(struct channel *channel, struct passage *passage);

/* For a sound frame, from SIGNAL_CLOSED to SIGNAL_RECALL. */
void cargo_hear(struct trunk *trunk, const char *frame);
/* A path has closed, with whatever was in it. */
void cargoes_take_again(struct trunk *trunk) REQUIRES(TRUNK_LOCK);
void cargo_take_again(struct cargo *cargo) REQUIRES(TRUNK_LOCK);

struct cargo *cargo_find(const struct trunk *trunk, bool is_sender, uint64_t id) REQUIRES(TRUNK_LOCK);
/* Every byte has landed. */
void cargo_complete(struct cargo *cargo) REQUIRES(TRUNK_LOCK);

static inline uint64_t cargo_extent(const struct cargo *cargo)
{
    return cargo->length ? cargo->length : 1;
}

/* Each slice adds this at its end and takes it off at its start, so the sum comes to that of the reach only if the
 * slices meet with no gap or overlap. The address keeps a peer from working out one that does. */
static inline uint64_t cargo_seam(const struct cargo *cargo, uint64_t offset)
{
    uint64_t seam = offset ^ (uintptr_t)cargo;
    for (int round = 0; round < 3; round++) seam = (seam ^ seam >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    return seam;
}

/* ---- slices.c ---- */

bool strand_takes_slices(const struct strand *strand) REQUIRES(TRUNK_LOCK);
/* These bytes of this epoch are in the receiver's buffer. */
void slice_land(struct cargo *cargo, uint64_t offset, uint64_t size) REQUIRES(TRUNK_LOCK);
/* Each returns the bytes to charge for. `cargo` may be NULL for the second: it then reads only what nobody wants. */
size_t slices_send(struct cargo *cargo, size_t budget) REQUIRES(TRUNK_LOCK);
size_t slices_receive(struct trunk *trunk, struct cargo *cargo, size_t budget) REQUIRES(TRUNK_LOCK);
/* Goes on with the slice that is under way, or else sends one that is empty and void. */
void slices_probe(struct strand *strand) REQUIRES(TRUNK_LOCK);
