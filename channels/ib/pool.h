/* A device's registered memory: buffers of a few sizes, shared by all its users. It grows, and is given back at the
 * close. */
#pragma once

#include "channels/ib/counters.h"
#include "channels/ib/verbs.h"
#include "runtime/base/list.h"
#include "runtime/locks/lock_free.h"

LOCK_ROLE(IB_POOL_LOCK);

struct ib_buffer {
    node_t node;
    struct ib_shelf *shelf; /* NULL for a ring's slot. */
    char *bytes;
    uint32_t key, remote_key;

    /* For whoever has it. */
    struct ib_stock *stock; /* The shared queue that it was posted to, or NULL. */
    struct ib_buffer *next;
    uint32_t start, end; /* Of the bytes that have arrived and are still unread. */
    uint32_t sequence;
};

/* The buffers of one size. */
struct ib_shelf {
    struct free_list spare;
    struct ib_pool *pool;
    uint32_t size;
    bool is_exposed; /* A peer may write to them, so each is registered alone. */
    size_t bytes GUARDED_BY(IB_POOL_LOCK);
    int refusal GUARDED_BY(IB_POOL_LOCK); /* An errno. */
    int64_t rests_until GUARDED_BY(IB_POOL_LOCK);
};

struct ib_pool {
    struct ibv_pd *domain;
    struct ib_tally *tally;
    struct mutex lock;
    struct link chunks GUARDED_BY(IB_POOL_LOCK);
};

void ib_pool_init(struct ib_pool *pool, struct ib_tally *tally, const struct lock_domain *locks);
/* Nothing may be posted any more. */
void ib_pool_destroy(struct ib_pool *pool);

/* Any thread. NULL, with errno, if no more memory can be registered. `expected` says how many are about to be taken. */
struct ib_buffer *ib_buffer_take(struct ib_shelf *shelf, size_t expected);

static inline struct ibv_sge ib_buffer_piece(const struct ib_buffer *buffer)
{
    return (struct ibv_sge){(uintptr_t)buffer->bytes, buffer->shelf->size, buffer->key};
}

static inline void ib_buffer_give_back(struct ib_buffer *buffer)
{
    free_list_put(&buffer->shelf->spare, &buffer->node);
}
