/* Registers memory in chunks, and cuts them into buffers. */
#include "channels/ib/pool.h"

#include "runtime/base/clock.h"
#include "runtime/base/memory.h"

#include <errno.h>
#include <sys/mman.h>

enum { IB_CHUNK_MIN = 64 * 1024, IB_CHUNK_MAX = 4 * 1024 * 1024 };

/* A refusal is slow, and the next would most likely be the same. */
#define IB_POOL_REST (100 * MILLISECOND)

struct ib_chunk {
    struct link link;
    struct ibv_mr *region;
    struct ib_buffer buffers[];
};

void ib_pool_init(struct ib_pool *pool, struct ib_tally *tally, const struct lock_domain *locks) UNSHARED
{
    pool->tally = tally;
    mutex_init(&pool->lock, locks, "ib pool");
    list_init(&pool->chunks);
}

void ib_pool_destroy(struct ib_pool *pool) UNSHARED
{
    list_for_each(link, &pool->chunks) {
        struct ib_chunk *chunk = container_of(link, struct ib_chunk, link);
        struct ibv_mr region = *chunk->region;
        verbs.dereg_mr(chunk->region);
        munmap(region.addr, region.length);
        free(chunk);
    }
}

/* A forked child gets none of it, so no kernel ever moves the parent's pages away from the device. */
static struct ibv_mr *ib_pool_register(const struct ib_pool *pool, size_t size, int access)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return NULL;
    struct ibv_mr *region =
        madvise(memory, size, MADV_DONTFORK) ? NULL : verbs.reg_mr(pool->domain, memory, size, access);
    ib_count(region ? &pool->tally->registrations : &pool->tally->registrations_refused, 1);
    if (region)
        ib_count(&pool->tally->pool_bytes, size);
    else
        munmap(memory, size);
    return region;
}

/* Gives one of the new buffers. */
static struct ib_buffer *ib_shelf_grow(struct ib_shelf *shelf, size_t expected) REQUIRES(IB_POOL_LOCK)
{
    size_t stride = round_up(shelf->size, CACHE_LINE);
    size_t wanted = smaller(larger(expected * stride, larger(shelf->bytes / 4, IB_CHUNK_MIN)), IB_CHUNK_MAX);
    size_t count = shelf->is_exposed ? 1 : larger(wanted / stride, 1);
    struct ib_chunk *chunk = malloc(sizeof *chunk + count * sizeof *chunk->buffers);
    if (!chunk) return NULL;
    int access = IBV_ACCESS_LOCAL_WRITE | (shelf->is_exposed ? IBV_ACCESS_REMOTE_WRITE : 0);
    const struct ibv_mr *region = chunk->region = ib_pool_register(shelf->pool, count * stride, access);
    if (!region) return free(chunk), NULL;

    list_append(&shelf->pool->chunks, &chunk->link);
    shelf->bytes += count * stride;
    for (size_t index = 0; index < count; index++) {
        chunk->buffers[index] = (struct ib_buffer){.shelf = shelf,
                                                   .bytes = (char *)region->addr + index * stride,
                                                   .key = region->lkey,
                                                   .remote_key = region->rkey};
        if (index) ib_buffer_give_back(&chunk->buffers[index]);
    }
    return chunk->buffers;
}

static struct ib_buffer *ib_shelf_take_spare(struct ib_shelf *shelf)
{
    node_t *node = free_list_get(&shelf->spare);
    return node ? container_of(node, struct ib_buffer, node) : NULL;
}

struct ib_buffer *ib_buffer_take(struct ib_shelf *shelf, size_t expected)
{
    struct ib_buffer *buffer = ib_shelf_take_spare(shelf);
    if (likely(buffer)) return buffer;
    mutex_lock_as(&shelf->pool->lock, IB_POOL_LOCK);
    buffer = ib_shelf_take_spare(shelf);
    if (!buffer && clock_now() >= shelf->rests_until) {
        buffer = ib_shelf_grow(shelf, expected);
        shelf->refusal = errno;
        shelf->rests_until = buffer ? 0 : clock_now() + IB_POOL_REST;
    }
    int refusal = shelf->refusal;
    mutex_unlock_as(&shelf->pool->lock, IB_POOL_LOCK);
    if (!buffer) errno = refusal;
    return buffer;
}
