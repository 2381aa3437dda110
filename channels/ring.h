/* A ring of frames with one writer and one reader, in memory that they share.
 *
 * Records are packed, so a burst shares cache lines. The reader polls the next record's header, which the writer has
 * cleared before publishing the record in front of it. Positions count bytes and never wrap; a record that begins near
 * the end runs on into slack, so each is in one piece. */
#pragma once

#include "channels/channel.h"
#include "runtime/base/memory.h"

enum { RING_UNIT = 32, RING_HEADER = sizeof(uint64_t), RING_SLACK = FRAME_SIZE_MAX + RING_UNIT, RING_LABEL_BITS = 8 };

struct ring {
    CACHE_ALIGNED _Atomic uint64_t consumed;
    CACHE_ALIGNED atomic_bool is_watched;
    atomic_bool writer_waits;
    CACHE_ALIGNED char records[];
};

/* What either side keeps to itself. `capacity` is a power of two, and holds three of the longest frames. */
struct ring_cursor {
    struct ring *ring;
    uint64_t capacity;
    _Atomic uint64_t position;
    uint64_t limit; /* Writer: where room ended at the last look. Reader: the end of the peeked record. */
};

static inline size_t ring_footprint(uint64_t capacity)
{
    return round_up(sizeof(struct ring) + capacity + RING_SLACK, CACHE_SPAN);
}

static inline uint64_t ring_position(const struct ring_cursor *cursor)
{
    return atomic_load_explicit(&cursor->position, memory_order_relaxed);
}

static inline _Atomic uint64_t *ring_header_at(const struct ring_cursor *cursor, uint64_t position)
{
    return (_Atomic uint64_t *)(void *)&cursor->ring->records[position & (cursor->capacity - 1)];
}

static inline uint64_t ring_record_end(const struct ring_cursor *cursor, uint64_t position, size_t size)
{
    return smaller(position + round_up(RING_HEADER + size, RING_UNIT), (position | (cursor->capacity - 1)) + 1);
}

/* The reader empties the ring before it tells a writer of it. */
static inline void ring_reset(struct ring_cursor *reader)
{
    atomic_store(&reader->position, 0);
    atomic_store(ring_header_at(reader, 0), 0);
    atomic_store(&reader->ring->consumed, 0);
    atomic_store(&reader->ring->is_watched, false);
    atomic_store(&reader->ring->writer_waits, false);
}

static inline bool ring_finds_room(struct ring_cursor *writer, uint64_t end)
{
    /* acquire: the reader is done with those bytes; see ring_release */
    writer->limit = atomic_load_explicit(&writer->ring->consumed, memory_order_acquire) + writer->capacity;
    return end < writer->limit;
}

static inline bool ring_asks_for_room(struct ring_cursor *writer, uint64_t end)
{
    if (!atomic_load_explicit(&writer->ring->writer_waits, memory_order_relaxed))
        atomic_store_explicit(&writer->ring->writer_waits, true, memory_order_relaxed);
    full_barrier(); /* pairs with the one in ring_release */
    return ring_finds_room(writer, end);
}

/* NULL while it is full; ring_release then tells the reader when to wake the writer. */
static ALWAYS_INLINE void *ring_reserve(struct ring_cursor *writer, size_t size)
{
    uint64_t position = ring_position(writer), end = ring_record_end(writer, position, size);
    if (unlikely(end >= writer->limit) && !ring_finds_room(writer, end) && !ring_asks_for_room(writer, end))
        return NULL;
    return (char *)ring_header_at(writer, position) + RING_HEADER;
}

static ALWAYS_INLINE void ring_commit(struct ring_cursor *writer, uint8_t label, size_t size)
{
    uint64_t position = ring_position(writer), end = ring_record_end(writer, position, size);
    atomic_store_explicit(ring_header_at(writer, end), 0, memory_order_relaxed);
    /* release: the frame, and the cleared header after it; see ring_peek */
    atomic_store_explicit(ring_header_at(writer, position), size << RING_LABEL_BITS | label, memory_order_release);
    atomic_store_explicit(&writer->position, end, memory_order_relaxed);
}

static inline bool ring_is_ready(const struct ring_cursor *reader)
{
    return atomic_load_explicit(ring_header_at(reader, ring_position(reader)), memory_order_relaxed) != 0;
}

/* Fills in all but the route. The size is the writer's word: check it against FRAME_SIZE_MAX. */
static ALWAYS_INLINE bool ring_peek(struct ring_cursor *reader, struct frame *frame)
{
    uint64_t position = ring_position(reader);
    _Atomic uint64_t *header = ring_header_at(reader, position);
    uint64_t word = atomic_load_explicit(header, memory_order_acquire);
    if (!word) return false;
    frame->body = (char *)header + RING_HEADER;
    frame->size = (uint32_t)(word >> RING_LABEL_BITS);
    frame->label = (uint8_t)word;
    reader->limit = ring_record_end(reader, position, frame->size);
    return true;
}

/* True if the writer must be woken. A full ring holds over half its capacity, so looking once a quarter is enough. */
static ALWAYS_INLINE bool ring_release(struct ring_cursor *reader)
{
    struct ring *ring = reader->ring;
    uint64_t start = ring_position(reader), end = reader->limit;
    atomic_store_explicit(&reader->position, end, memory_order_relaxed);
    atomic_store_explicit(&ring->consumed, end, memory_order_release);
    if (likely((start ^ end) < reader->capacity / 4)) return false;
    full_barrier();
    return atomic_load_explicit(&ring->writer_waits, memory_order_relaxed) &&
           atomic_exchange(&ring->writer_waits, false);
}
