/* A fixed number of buffers that many peers draw on, by index. The bookkeeping is private to this process.
 *
 * A borrower gets another only while it holds fewer than are left, and the last quarter goes one to a borrower. So it
 * takes that many stopped borrowers to keep the others waiting. */
#pragma once

#include "runtime/locks/lock_free.h"

#include <stdatomic.h>
#include <stdint.h>

enum { POOL_NONE = -1 };

/* What one borrower holds of one pool. */
struct share {
    atomic_int held;
};

struct pool_item {
    node_t node;
    _Atomic(struct share *) holder;
};

enum pool_manner {
    POOL_PLAIN,
    POOL_IN_TURN,    /* A buffer rests for as long as possible, and so leaves its last reader's cache. */
    POOL_LONG_LOANS, /* A healthy borrower may keep one until it has got another, so the last quarter is as the rest. */
};

struct pool {
    enum pool_manner manner;
    struct free_list free;
    atomic_uint hand; /* In place of the list, for POOL_IN_TURN. */
    atomic_int left;
    int count;
    struct pool_item *items;
};

bool pool_init(struct pool *pool, uint64_t count, enum pool_manner manner);
void pool_destroy(struct pool *pool);

/* POOL_NONE if the borrower has its share of what is left beyond `reserve`. */
int pool_take(struct pool *pool, struct share *share, int reserve);
void pool_give(struct pool *pool, int index);

static inline struct share *pool_holder(const struct pool *pool, int index)
{
    /* acquire: the share itself; see pool_take */
    return atomic_load_explicit(&pool->items[index].holder, memory_order_acquire);
}

/* Call before a buffer goes to a peer that will return it: ThreadSanitizer cannot follow it there and back. */
static inline void pool_note_loan(struct pool *pool, int index)
{
    tsan_release(&pool->items[index].node);
}
