/* Finding this process's place in a job, and meeting the other ranks. */
#pragma once

#include "runtime/launch/meeting.h"

struct card;

struct launch {
    int rank, size;
    uint8_t *nearness; /* enum nearness, for each rank. */
    bool spans_hosts;
    uint64_t strays; /* Callers that WEIR_ROOT turned away. Final once the cards are shared. */

    const struct meeting_ops *method; /* Unused in a job of one. */
    struct meeting meeting;
    char *table;   /* Room for the largest allgather, so that a rank without memory can still say so. */
    bool is_owing; /* The other ranks expect this one's cards. */
    int claim;     /* A socket whose name says that this process is the rank; or -1. */
    struct membership *membership;
    unsigned number; /* Taken from `membership`, if that is set. */
};

/* Learns the rank, the size and the nearness, and puts the rank in the log's lines. A process that merely inherited a
 * rank's variables becomes a job of one. `options` may be NULL. Leave whatever this returns. */
weir_status_t launch_join(struct launch *launch, const weir_options_t *options, struct settings *settings);

/* `cards` has CHANNEL_KINDS for each rank, with this one's filled in. Waits for all ranks, and fills in the rest. */
weir_status_t launch_share_cards(struct launch *launch, struct card *cards);

/* If the cards were never shared, the other ranks' opens fail too, with this thread's latest error. */
void launch_leave(struct launch *launch);
