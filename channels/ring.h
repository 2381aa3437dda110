/* A ring of frames with one writer and one reader, in memory that they share.
 *
 * Records are packed, so a burst shares cache lines. The reader polls the next record's header, which the writer has
 * cleared before publishing the record in front of it. Positions count bytes and never wrap; a record that begins near
 * the end runs on into slack, so each is in one piece. */
#pragma once

#include "channels/frame.h"
#include "runtime/base/memory.h"
#include "runtime/locks/barrier.h"

enum { RING_UNIT = 32, RING_HEADER = sizeof(uint64_t), RING_SLACK = FRAME_SIZE_MAX + RING_UNIT, RING_LABEL_BITS = 8 };

/* A short frame takes one unit. */
enum { RING_SHORT_FRAME = RING_UNIT - RING_HEADER };

enum { RING_LONG_FRAME = 2048, RING_GAP = 512 };

/* How far ahead of a short record the writer clears headers, and how far it claims lines in a burst. */
enum { RING_CLEAR_AHEAD = 256, RING_CLAIM_AHEAD = 1024 };

struct ring {
    CACHE_ALIGNED _Atomic uint64_t consumed;
    CACHE_ALIGNED atomic_bool is_watched;
    atomic_bool writer_waits;
    CACHE_ALIGNED char records[];
};

/* `capacity` is a power of two, and holds three of the longest frames. */
struct ring_writer {
    struct ring *ring;
    uint64_t capacity, position;
    uint64_t limit;   /* Where room ended at the last look. */
    uint64_t cleared; /* Every header from `position` to here is 0. */
};

struct ring_reader {
    struct ring *ring;
    uint64_t capacity;
    _Atomic uint64_t position; /* Any thread may look whether a frame is there. */
};

static inline size_t ring_footprint(uint64_t capacity)
{
    return round_up(sizeof(struct ring) + capacity + RING_SLACK, CACHE_SPAN);
}

static inline _Atomic uint64_t *ring_header_at(struct ring *ring, uint64_t capacity, uint64_t position)
{
    return (_Atomic uint64_t *)(void *)&ring->records[position & (capacity - 1)];
}

/* A long record is followed by a gap. Otherwise the reader's prefetcher runs on into the next one while that is being
 * written. */
static inline uint64_t ring_record_end(uint64_t capacity, uint64_t position, size_t size)
{
    uint64_t end = position + round_up(RING_HEADER + size, RING_UNIT) + (size < RING_LONG_FRAME ? 0 : RING_GAP);
    return smaller(end, (position | (capacity - 1)) + 1);
}

/* ---- Writing ---- */

static inline bool ring_finds_room(struct ring_writer *writer, uint64_t end)
{
    /* acquire: the reader is done with those bytes; see ring_release */
    uint64_t consumed = atomic_load_explicit(&writer->ring->consumed, memory_order_acquire);
    writer->limit = consumed + writer->capacity - RING_CLEAR_AHEAD;
    return end < writer->limit;
}

static inline bool ring_asks_for_room(struct ring_writer *writer, uint64_t end)
{
    if (ring_finds_room(writer, end)) return true;
    if (!atomic_load_explicit(&writer->ring->writer_waits, memory_order_relaxed))
        atomic_store_explicit(&writer->ring->writer_waits, true, memory_order_relaxed);
    full_barrier(); /* pairs with the one in ring_release */
    return ring_finds_room(writer, end);
}

static ALWAYS_INLINE void *ring_next_body(const struct ring_writer *writer)
{
    return (char *)ring_header_at(writer->ring, writer->capacity, writer->position) + RING_HEADER;
}

/* NULL while it is full; ring_release then tells the reader when to wake the writer. */
static inline void *ring_reserve(struct ring_writer *writer, size_t size)
{
    uint64_t end = ring_record_end(writer->capacity, writer->position, size);
    return end < writer->limit || ring_asks_for_room(writer, end) ? ring_next_body(writer) : NULL;
}

static ALWAYS_INLINE void ring_publish(_Atomic uint64_t *header, uint8_t label, size_t size)
{
    /* release: the frame, and the cleared header after it; see ring_peek */
    atomic_store_explicit(header, size << RING_LABEL_BITS | label, memory_order_release);
}

/* Done after publishing, so that a lone frame waits for one cache line and not for two. */
static ALWAYS_INLINE void ring_clear_ahead(struct ring *ring, uint64_t capacity, uint64_t position)
{
    atomic_store_explicit(ring_header_at(ring, capacity, position), 0, memory_order_relaxed);
}

static inline void ring_commit(struct ring_writer *writer, uint8_t label, size_t size)
{
    struct ring *ring = writer->ring;
    uint64_t capacity = writer->capacity, start = writer->position, cleared = writer->cleared;
    uint64_t end = ring_record_end(capacity, start, size);
    if (end > cleared) {
        cleared = end;
        atomic_store_explicit(ring_header_at(ring, capacity, end), 0, memory_order_relaxed);
    }
    ring_publish(ring_header_at(ring, capacity, start), label, size);
    while (size < RING_CLEAR_AHEAD && cleared < end + RING_CLEAR_AHEAD)
        ring_clear_ahead(ring, capacity, cleared += RING_UNIT);
    writer->position = end;
    writer->cleared = cleared;
}

/* These two are ring_reserve and ring_commit for a short frame that follows another, and has room. */
static ALWAYS_INLINE bool ring_takes_short(const struct ring_writer *writer)
{
    return writer->cleared == writer->position + RING_CLEAR_AHEAD && writer->position + RING_UNIT < writer->limit;
}

static ALWAYS_INLINE void ring_commit_short(struct ring_writer *writer, void *body, uint8_t label, size_t size)
{
    ring_publish((_Atomic uint64_t *)body - 1, label, size);
    writer->position += RING_UNIT;
    ring_clear_ahead(writer->ring, writer->capacity, writer->cleared += RING_UNIT);
}

/* For a burst. The reader's prefetcher has taken the next lines, and stores would win them back one after another. */
static inline void ring_claim_ahead(const struct ring_writer *writer)
{
    for (uint64_t ahead = CACHE_LINE; ahead <= RING_CLAIM_AHEAD; ahead += CACHE_LINE)
        prefetch_to_write(ring_header_at(writer->ring, writer->capacity, writer->position + ahead));
}

/* After a commit. */
static ALWAYS_INLINE bool ring_is_watched(const struct ring_writer *writer)
{
    light_barrier(); /* pairs with the reader's heavy one, after it ends its watch */
    return atomic_load_explicit(&writer->ring->is_watched, memory_order_relaxed);
}

/* ---- Reading ---- */

/* The reader empties the ring before it tells a writer of it. */
static inline void ring_reset(struct ring_reader *reader)
{
    atomic_store(&reader->position, 0);
    atomic_store(ring_header_at(reader->ring, reader->capacity, 0), 0);
    atomic_store(&reader->ring->consumed, 0);
    atomic_store(&reader->ring->is_watched, false);
    atomic_store(&reader->ring->writer_waits, false);
}

static inline uint64_t ring_position(const struct ring_reader *reader)
{
    return atomic_load_explicit(&reader->position, memory_order_relaxed);
}

static inline const _Atomic uint64_t *ring_next_header(const struct ring_reader *reader)
{
    return ring_header_at(reader->ring, reader->capacity, ring_position(reader));
}

static inline bool ring_is_ready(const struct ring_reader *reader)
{
    return atomic_load_explicit(ring_next_header(reader), memory_order_relaxed) != 0;
}

/* Gives the frame at `*position` without its route, and moves that past it. The size is the writer's word: check it
 * against FRAME_SIZE_MAX. */
static ALWAYS_INLINE bool ring_peek(const struct ring_reader *reader, uint64_t *position, struct frame *frame)
{
    _Atomic uint64_t *header = ring_header_at(reader->ring, reader->capacity, *position);
    uint64_t word = atomic_load_explicit(header, memory_order_acquire);
    if (!word) return false;
    frame->body = (char *)header + RING_HEADER;
    frame->size = (uint32_t)(word >> RING_LABEL_BITS);
    frame->label = (uint8_t)word;
    /* As a branch, so that the processor can run ahead to the next header before this one has arrived. */
    if (likely(frame->size <= RING_SHORT_FRAME))
        *position += RING_UNIT;
    else
        *position = ring_record_end(reader->capacity, *position, frame->size);
    return true;
}

/* Asks for the next `size` bytes all at once. That holds up a writer that is still among them. */
static inline void ring_fetch(const struct ring_reader *reader, size_t size)
{
    uint64_t position = ring_position(reader);
    for (size_t ahead = CACHE_LINE; ahead < size; ahead += CACHE_LINE)
        __builtin_prefetch(ring_header_at(reader->ring, reader->capacity, position + ahead));
}

/* Gives up all before `position`. True if the writer must be woken. A full ring holds over half its capacity, so
 * looking once a quarter is enough. */
static ALWAYS_INLINE bool ring_release(struct ring_reader *reader, uint64_t position)
{
    struct ring *ring = reader->ring;
    uint64_t start = ring_position(reader);
    atomic_store_explicit(&reader->position, position, memory_order_relaxed);
    atomic_store_explicit(&ring->consumed, position, memory_order_release);
    if (likely((start ^ position) < reader->capacity / 4)) return false;
    full_barrier();
    return atomic_load_explicit(&ring->writer_waits, memory_order_relaxed) &&
           atomic_exchange(&ring->writer_waits, false);
}
