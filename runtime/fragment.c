/* Where fragments come from and go to. */
#include "runtime/fragment.h"

#include "runtime/base/memory.h"

enum { SLAB_FRAGMENTS = 64, CACHED_FRAGMENTS = 128 };

/* A slab's first place links it to the others. */
static node_t *fragment_store_grow(struct fragment_store *store)
{
    char *slab = aligned_alloc(CACHE_SPAN, (size_t)SLAB_FRAGMENTS * FRAGMENT_SIZE);
    if (!slab) return NULL;
    pending_push(&store->slabs, (void *)slab);
    for (size_t index = SLAB_FRAGMENTS; index-- > 2;)
        free_list_put(&store->spares, (void *)(slab + index * FRAGMENT_SIZE));
    return (void *)(slab + FRAGMENT_SIZE);
}

void fragment_store_destroy(struct fragment_store *store)
{
    for (node_t *slab = pending_take_all(&store->slabs), *next; slab; slab = next) {
        next = slab->next;
        free(slab);
    }
}

static node_t *fragment_take_spare(struct fragment_store *store, struct fragment_cache *cache)
{
    node_t *node = cache ? cache->spares : NULL;
    if (node) {
        cache->spares = node->next;
        cache->count--;
        return node;
    }
    node = free_list_get(&store->spares);
    return node ? node : fragment_store_grow(store);
}

struct fragment *fragment_create(struct fragment_store *store, struct fragment_cache *cache, size_t size)
{
    struct fragment *fragment =
        size > FRAGMENT_BODY ? malloc(sizeof *fragment + size) : (void *)fragment_take_spare(store, cache);
    if (fragment) fragment->frame = (struct frame){.body = fragment->body, .size = (uint32_t)size};
    return fragment;
}

struct fragment *fragment_copy(struct fragment_store *store, struct fragment_cache *cache, const struct frame *frame)
{
    struct fragment *fragment = fragment_create(store, cache, frame->size);
    if (!fragment) return NULL;
    fragment->frame.label = frame->label;
    fragment->frame.route = frame->route;
    copy_bytes(fragment->body, frame->body, frame->size);
    return fragment;
}

void fragment_destroy(struct fragment_store *store, struct fragment_cache *cache, struct fragment *fragment)
{
    if (fragment->frame.size > FRAGMENT_BODY) {
        free(fragment);
    } else if (cache->count == CACHED_FRAGMENTS) {
        free_list_put(&store->spares, &fragment->node);
    } else {
        fragment->node.next = cache->spares;
        cache->spares = &fragment->node;
        cache->count++;
    }
}
