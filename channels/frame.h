/* A small unit of data that a channel moves in place. */
#pragma once

#include <stdint.h>

enum { PRIORITIES = 2, FRAME_SIZE_MAX = 16 * 1024 + 32 };

/* Frames that take one route arrive in the order sent. */
struct route {
    int peer;
    uint16_t lane;
    uint8_t priority; /* weir_priority_t */
};

struct frame {
    const void *body; /* Not aligned. */
    uint32_t size;
    uint8_t label; /* The runtime's; never 0. */
    struct route route;
};
