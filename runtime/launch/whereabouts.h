/* What the ranks tell each other first: which Weir each runs, and where. */
#pragma once

#include "channels/channel.h"

/* It is how versions tell each other apart, so its layout never changes. Numbers are little-endian. */
struct whereabouts {
    char version[32];
    uint32_t cards_size;
    uint32_t rank, size;
    uint32_t user;
    char boot_id[40];
    uint64_t network_device, network_inode; /* Together they name a network namespace, until the next boot. */
    char reserved[152];
};

weir_status_t whereabouts_find(int rank, int size, struct whereabouts *own);

/* Checks that `other`, which came from the place of `rank` in the table, fits into one job with `own`. */
weir_status_t whereabouts_check(const struct whereabouts *own, const struct whereabouts *other, int rank);

enum nearness whereabouts_compare(const struct whereabouts *own, const struct whereabouts *other);
