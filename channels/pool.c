/* Rationed pools, on a lock-free free list. */
#include "channels/pool.h"

#include <stdlib.h>

bool pool_init(struct pool *pool, uint64_t count)
{
    pool->items = calloc(count, sizeof *pool->items);
    if (!pool->items) return false;
    pool->count = (int)count;
    atomic_init(&pool->left, pool->count);
    for (int index = pool->count; index-- > 0;) free_list_put(&pool->free, &pool->items[index].node);
    return true;
}

void pool_destroy(struct pool *pool)
{
    free(pool->items);
}

int pool_take(struct pool *pool, struct share *share, int reserve)
{
    int held = atomic_load(&share->held), left = atomic_load(&pool->left);
    if (held >= left - reserve || (held && left <= pool->count / 4)) return POOL_NONE;
    node_t *node = free_list_get(&pool->free);
    if (!node) return POOL_NONE;
    struct pool_item *item = container_of(node, struct pool_item, node);
    atomic_store_explicit(&item->holder, share, memory_order_release);
    atomic_fetch_add(&share->held, 1);
    atomic_fetch_sub(&pool->left, 1);
    return (int)(item - pool->items);
}

void pool_give(struct pool *pool, int index)
{
    struct pool_item *item = &pool->items[index];
    struct share *share = pool_holder(pool, index);
    atomic_store_explicit(&item->holder, NULL, memory_order_relaxed);
    free_list_put(&pool->free, &item->node);
    atomic_fetch_sub(&share->held, 1);
    atomic_fetch_add(&pool->left, 1);
}
