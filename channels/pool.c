/* Rationed pools, without locks. */
#include "channels/pool.h"

#include <stdlib.h>

bool pool_init(struct pool *pool, uint64_t count, enum pool_manner manner)
{
    pool->items = calloc(count, sizeof *pool->items);
    if (!pool->items) return false;
    pool->manner = manner;
    pool->count = (int)count;
    atomic_init(&pool->left, pool->count);
    for (int index = pool->count; index-- > 0;) free_list_put(&pool->free, &pool->items[index].node);
    return true;
}

void pool_destroy(struct pool *pool)
{
    free(pool->items);
}

static struct pool_item *pool_claim_newest(struct pool *pool, struct share *share)
{
    node_t *node = free_list_get(&pool->free);
    if (!node) return NULL;
    struct pool_item *item = container_of(node, struct pool_item, node);
    atomic_store_explicit(&item->holder, share, memory_order_release);
    return item;
}

static struct pool_item *pool_claim_in_turn(struct pool *pool, struct share *share)
{
    unsigned count = (unsigned)pool->count, hand = atomic_load_explicit(&pool->hand, memory_order_relaxed);
    for (unsigned end = hand + count; hand < end; hand++) {
        struct share *nobody = NULL;
        if (!atomic_compare_exchange_strong(&pool->items[hand % count].holder, &nobody, share)) continue;
        atomic_store_explicit(&pool->hand, (hand + 1) % count, memory_order_relaxed);
        return &pool->items[hand % count];
    }
    return NULL;
}

int pool_take(struct pool *pool, struct share *share, int reserve)
{
    int held = atomic_load(&share->held), left = atomic_load(&pool->left);
    bool is_scarce = pool->manner != POOL_LONG_LOANS && left <= pool->count / 4;
    if (held >= left - reserve || (held && is_scarce)) return POOL_NONE;
    struct pool_item *item =
        pool->manner == POOL_IN_TURN ? pool_claim_in_turn(pool, share) : pool_claim_newest(pool, share);
    if (!item) return POOL_NONE;
    atomic_fetch_add(&share->held, 1);
    atomic_fetch_sub(&pool->left, 1);
    return (int)(item - pool->items);
}

void pool_give(struct pool *pool, int index)
{
    struct pool_item *item = &pool->items[index];
    struct share *share = pool_holder(pool, index);
    /* release: the buffer; see pool_claim_in_turn */
    atomic_store_explicit(&item->holder, NULL, memory_order_release);
    if (pool->manner != POOL_IN_TURN) free_list_put(&pool->free, &item->node);
    atomic_fetch_sub(&share->held, 1);
    atomic_fetch_add(&pool->left, 1);
}
