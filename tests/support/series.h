/* A run of patterned messages on one lane. Each end describes it alike, and so knows what the other does. */
#pragma once

#include "support/operation.h"

struct series {
    weir_lane_t *lane;
    int peer;
    size_t count;
    size_t (*length)(size_t index);
    uint64_t seed;
    bool has_one_tag;              /* Then only their order tells the messages apart. Otherwise the tag is the index. */
    struct operation **operations; /* Between a start and its finish. */
};

size_t always_small(size_t index);
size_t always_large(size_t index);

/* Mostly small, with some of every other kind between them. */
size_t mixed_length(size_t index);

void series_start_sends(struct series *series);
void series_finish_sends(struct series *series);
void series_start_receives(struct series *series);
void series_finish_receives(struct series *series);

/* Posts all the sends, then waits for them. */
void series_send(struct series *series);

/* One blocking receive after another. */
void series_receive(const struct series *series);
void series_receive_one(const struct series *series, size_t index);
