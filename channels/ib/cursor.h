/* Goes through a list of iovecs as if it were one run of bytes. */
#pragma once

#include "runtime/base/memory.h"

#include <stdbool.h>
#include <sys/uio.h>

struct ib_cursor {
    const struct iovec *part;
    size_t offset; /* In that part. */
    size_t done, left;
};

static inline struct ib_cursor ib_cursor_over(const struct iovec *parts, size_t count)
{
    struct ib_cursor cursor = {.part = parts};
    for (size_t index = 0; index < count; index++) cursor.left += parts[index].iov_len;
    return cursor;
}

enum ib_direction { IB_FROM_PARTS, IB_INTO_PARTS };

/* No more than is left. */
static inline void ib_cursor_copy(struct ib_cursor *cursor, enum ib_direction direction, char *bytes, size_t size)
{
    cursor->done += size;
    cursor->left -= size;
    while (size) {
        for (; cursor->offset == cursor->part->iov_len; cursor->part++) cursor->offset = 0;
        char *place = (char *)cursor->part->iov_base + cursor->offset;
        size_t step = smaller(size, cursor->part->iov_len - cursor->offset);
        memcpy(direction == IB_INTO_PARTS ? place : bytes, direction == IB_INTO_PARTS ? bytes : place, step);
        cursor->offset += step;
        bytes += step;
        size -= step;
    }
}
