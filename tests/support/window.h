/* A receive buffer with a second mapping, through which a test sees bytes land without a call that would move them. */
#pragma once

#include <stddef.h>

struct window {
    unsigned char *buffer; /* Zero at first. */
    volatile unsigned char *view;
    size_t size;
};

struct window window_open(size_t size);
void window_close(struct window *window);

/* How many bytes of a range are no longer zero, judged by one in every 32 KiB. */
size_t window_filled(const struct window *window, size_t offset, size_t size);

/* Makes window_filled give 0 again. */
void window_clear(struct window *window);
