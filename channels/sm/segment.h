/* The shared memory of one process, which each of its peers maps too.
 *
 * It holds what the process receives on (doorbells, FIFO heads, rings) and what it sends from (cells, slots, chunks).
 * Only indexes are stored in it, never pointers to it, and an index read from it is checked before use. */
#pragma once

#include "channels/pact.h"
#include "channels/ring.h"

enum { SM_FIFOS_MAX = CHANNEL_INLETS_MAX / PRIORITIES, SM_PAGE = 4096, SM_STAGES = 6, SM_CHUNK = 128 * 1024 };
enum { SM_WIDE_RING = 1024 * 1024 };
enum { SMALL_CELL_SIZE = 256, SMALL_CELLS_PER_LARGE = 8 };
enum cell_size { CELL_SMALL, CELL_LARGE, CELL_SIZES };
enum passage_end { END_RECEIVER, END_SENDER, PASSAGE_ENDS };

/* Names a cell in any process: its owner's rank plus one, its size, and its index. 0 names none. */
typedef uint64_t cell_name_t;

struct cell {
    _Atomic cell_name_t next;
    uint32_t size;
    uint16_t lane;
    _Atomic uint8_t label; /* 0 once it has been read. */
    _Alignas(8) char body[];
};

struct cell_stack {
    CACHE_ALIGNED _Atomic cell_name_t newest;
};

/* What one end is about to touch in the other's buffer. The first two fields are the iovec that the kernel reads, so
 * the other end can disarm a copy whose thread has been stopped. */
struct reach {
    _Alignas(CACHE_LINE) _Atomic uintptr_t address;
    _Atomic size_t length;
    _Atomic pid_t thread; /* 0 between copies. */
};

/* One large message, in its sender's segment. In a pipeline, each end writes one line and reads the other. */
struct slot {
    CACHE_ALIGNED struct pact pact;
    _Atomic uint64_t length;
    _Atomic uintptr_t buffers[PASSAGE_ENDS];
    _Atomic uint32_t drained; /* A count of stages, as is `staged`. */
    _Atomic uint32_t drain_cost;
    /* Pages: the first in the high half, the end in the low. 0 until it is accepted. */
    _Alignas(CACHE_LINE) _Atomic uint64_t unclaimed;
    _Atomic uint32_t staged;
    _Atomic uint64_t stages[SM_STAGES];
    struct reach reaches[PASSAGE_ENDS];
};

struct segment_header {
    struct doorbells doorbells;
    struct cell_stack fifos[PRIORITIES][SM_FIFOS_MAX];
    struct cell_stack returned;
    CACHE_ALIGNED _Atomic uint64_t starved_lanes; /* Doorbell bits of those that wait for a cell. */
};

/* All that a peer needs to find its way about. */
struct segment_shape {
    uint32_t fifos, rings, ring_size, cells, large_cell_size, slots, chunks;
};

struct segment {
    struct segment_header *header; /* NULL while unmapped. */
    struct segment_shape shape;
    size_t size;
    size_t cells_at[CELL_SIZES], slots_at, rings_at, chunks_at;
};

struct segment_shape segment_shape_for(const struct channel_config *config, size_t frame_size);

/* Anonymous and fully reserved. `fd` is what peers map. */
weir_status_t segment_create(struct segment_shape shape, struct segment *segment, int *fd);
weir_status_t segment_map(struct segment_shape shape, int fd, struct segment *segment);
void segment_unmap(struct segment *segment);

static inline void *segment_at(const struct segment *segment, size_t offset)
{
    return (char *)segment->header + offset;
}

static inline uint32_t segment_cell_count(const struct segment *segment, enum cell_size size)
{
    return segment->shape.cells * (size == CELL_SMALL ? SMALL_CELLS_PER_LARGE : 1);
}

static inline size_t segment_cell_size(const struct segment *segment, enum cell_size size)
{
    return size == CELL_SMALL ? SMALL_CELL_SIZE : segment->shape.large_cell_size;
}

static inline struct cell *segment_cell(const struct segment *segment, enum cell_size size, size_t index)
{
    return segment_at(segment, segment->cells_at[size] + index * segment_cell_size(segment, size));
}

static inline struct slot *segment_slot(const struct segment *segment, size_t index)
{
    return segment_at(segment, segment->slots_at + index * sizeof(struct slot));
}

/* The last ring is wide. Long frames move faster where each line has left the reader's cache before its next turn. */
static inline bool segment_ring_is_wide(struct segment_shape shape, size_t index)
{
    return index + 1 == shape.rings;
}

static inline size_t segment_ring_capacity(struct segment_shape shape, size_t index)
{
    return larger(shape.ring_size, segment_ring_is_wide(shape, index) ? SM_WIDE_RING : 0);
}

static inline struct ring *segment_ring(const struct segment *segment, size_t index)
{
    return segment_at(segment, segment->rings_at + index * ring_footprint(segment->shape.ring_size));
}

static inline char *segment_chunk(const struct segment *segment, size_t index)
{
    return segment_at(segment, segment->chunks_at + index * SM_CHUNK);
}
