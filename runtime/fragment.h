/* A frame that the runtime holds in its own memory: on its way to a lane, or a message that awaits its receive. */
#pragma once

#include "channels/channel.h"
#include "runtime/locks/lock_free.h"
#include "runtime/match/match.h"

struct fragment {
    node_t node;
    struct frame frame; /* Its body is the one below. */
    struct arrival arrival;
    _Alignas(8) char body[];
};

/* Fragments of this size are recycled; longer ones come from malloc. */
enum { FRAGMENT_SIZE = 320, FRAGMENT_BODY = FRAGMENT_SIZE - sizeof(struct fragment) };

/* A runtime's spare fragments. */
struct fragment_store {
    struct free_list spares;
    struct pending_queue slabs;
};

/* A lane's own few, which take no atomic operation. */
struct fragment_cache {
    node_t *spares;
    unsigned count;
};

void fragment_store_destroy(struct fragment_store *store);

/* With room for `size` bytes, or NULL. `cache` may be NULL. */
struct fragment *fragment_create(struct fragment_store *store, struct fragment_cache *cache, size_t size);
struct fragment *fragment_copy(struct fragment_store *store, struct fragment_cache *cache, const struct frame *frame);
void fragment_destroy(struct fragment_store *store, struct fragment_cache *cache, struct fragment *fragment);

static inline struct fragment *fragment_of_arrival(struct arrival *arrival)
{
    return container_of(arrival, struct fragment, arrival);
}
