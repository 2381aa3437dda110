/* Laying out, creating and mapping segments. */
#include "channels/sm/segment.h"

#include "runtime/base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { SEGMENT_COUNT_MAX = 1 << 16, SEGMENT_RING_MAX = 1 << 30 };

struct segment_shape segment_shape_for(const struct channel_config *config, size_t frame_size)
{
    return (struct segment_shape){
        .fifos = (uint32_t)config->sm.fifos,
        .rings = (uint32_t)config->sm.rings,
        .ring_size = (uint32_t)config->sm.ring_size,
        .cells = (uint32_t)config->sm.cells,
        .large_cell_size = (uint32_t)round_up(sizeof(struct cell) + frame_size, CACHE_SPAN),
        .slots = (uint32_t)config->transfers,
        .chunks = (uint32_t)(config->sm.pipeline_size / SM_CHUNK),
    };
}

static bool segment_shape_is_sound(struct segment_shape shape)
{
    return shape.fifos >= 1 && shape.fifos <= SM_FIFOS_MAX && shape.rings <= CHANNEL_RINGS_MAX &&
           __builtin_popcount(shape.ring_size) == 1 && shape.ring_size >= 3 * RING_SLACK &&
           shape.ring_size <= SEGMENT_RING_MAX && shape.large_cell_size >= sizeof(struct cell) &&
           shape.large_cell_size % CACHE_SPAN == 0 && shape.large_cell_size <= FRAME_SIZE_MAX + CACHE_SPAN &&
           shape.cells <= SEGMENT_COUNT_MAX && shape.slots <= SEGMENT_COUNT_MAX && shape.chunks <= SEGMENT_COUNT_MAX;
}

static size_t segment_append(struct segment *segment, size_t count, size_t size)
{
    size_t start = segment->size;
    segment->size = round_up(start + count * size, SM_PAGE);
    return start;
}

static struct segment segment_lay_out(struct segment_shape shape)
{
    struct segment segment = {.shape = shape};
    segment_append(&segment, 1, sizeof(struct segment_header));
    for (enum cell_size size = 0; size < CELL_SIZES; size++)
        segment.cells_at[size] =
            segment_append(&segment, segment_cell_count(&segment, size), segment_cell_size(&segment, size));
    segment.slots_at = segment_append(&segment, shape.slots, sizeof(struct slot));
    size_t ring_bytes = 0;
    for (size_t index = 0; index < shape.rings; index++)
        ring_bytes += ring_footprint(segment_ring_capacity(shape, index));
    segment.rings_at = segment_append(&segment, 1, ring_bytes);
    segment.chunks_at = segment_append(&segment, shape.chunks, SM_CHUNK);
    return segment;
}

weir_status_t segment_map(struct segment_shape shape, int fd, struct segment *segment)
{
    struct segment mapped = segment_lay_out(shape);
    struct stat file;
    if (!segment_shape_is_sound(shape) || fstat(fd, &file) != 0 || (size_t)file.st_size != mapped.size)
        return error_set(WEIR_ERR_INVALID, "the shared memory is not as described");
    mapped.header = mmap(NULL, mapped.size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (mapped.header == MAP_FAILED)
        return error_set(WEIR_ERR_SYSTEM, "cannot map %zu KiB of shared memory: %m", mapped.size / 1024);
    /* A forked child has no use for it. Until it execs or ends, it still holds the descriptor of our own. */
    madvise(mapped.header, mapped.size, MADV_DONTFORK);
    *segment = mapped;
    return WEIR_OK;
}

static weir_status_t segment_reserve(int fd, size_t size)
{
    int result;
    do result = fallocate(fd, 0, 0, (off_t)size);
    while (result != 0 && errno == EINTR);
    if (result == 0 && fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0) return WEIR_OK;
    return error_set(WEIR_ERR_NO_MEMORY,
                     "cannot reserve %zu KiB of shared memory: %m; WEIR_SM_RINGS, WEIR_SM_CELLS and "
                     "WEIR_SM_PIPELINE_SIZE set its size",
                     size / 1024);
}

weir_status_t segment_create(struct segment_shape shape, struct segment *segment, int *fd)
{
    *fd = memfd_create("weir", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (*fd < 0) return error_set(WEIR_ERR_SYSTEM, "cannot create shared memory (memfd_create): %m");
    weir_status_t status = segment_reserve(*fd, segment_lay_out(shape).size);
    return status == WEIR_OK ? segment_map(shape, *fd, segment) : status;
}

void segment_unmap(struct segment *segment)
{
    if (segment->header) munmap(segment->header, segment->size);
    segment->header = NULL;
}
