/* Maps one piece of memory twice, and samples it. */
#include "support/window.h"

#include "support/check.h"

#include <sys/mman.h>
#include <unistd.h>

#define STRIDE (32 * KIB)

static void *map_file(int fd, size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0);

    CHECK(memory != MAP_FAILED);
    return memory;
}

struct window window_open(size_t size)
{
    int fd = memfd_create("window", MFD_CLOEXEC);

    CHECK(fd >= 0 && ftruncate(fd, (off_t)size) == 0);
    struct window window = {.buffer = map_file(fd, size), .view = map_file(fd, size), .size = size};
    close(fd);
    return window;
}

void window_close(struct window *window)
{
    munmap(window->buffer, window->size);
    munmap((void *)window->view, window->size);
}

size_t window_filled(const struct window *window, size_t offset, size_t size)
{
    size_t filled = 0;

    for (size_t at = offset; at < offset + size; at += STRIDE) filled += window->view[at] ? STRIDE : 0;
    return filled;
}

void window_clear(struct window *window)
{
    for (size_t at = 0; at < window->size; at += STRIDE) window->view[at] = 0;
}
