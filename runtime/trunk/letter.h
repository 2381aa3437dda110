/* A copy of a signal, for another thread to act on. */
#pragma once

#include "runtime/locks/lock_free.h"
#include "runtime/trunk/format.h"

#include <stdlib.h>

struct letter {
    node_t node;
    char frame[];
};

/* False without memory. */
static inline bool letter_post(struct pending_queue *queue, const char *frame)
{
    size_t size = FRAME_HEADER + (size_t)frame_header_read(frame).size;
    struct letter *letter = malloc(sizeof *letter + size);
    if (!letter) return false;
    memcpy(letter->frame, frame, size);
    pending_push(queue, &letter->node);
    return true; /* NOLINT(clang-analyzer-unix.Malloc): the queue has it, by way of assembly */
}

/* Frees it, and gives the next of those that were taken with it. */
static inline node_t *letter_free(node_t *node)
{
    node_t *next = node->next;
    free(container_of(node, struct letter, node));
    return next;
}

static inline const char *letter_frame(const node_t *node)
{
    return container_of(node, struct letter, node)->frame;
}

static inline void letters_discard(struct pending_queue *queue)
{
    for (node_t *node = pending_take_all(queue); node;) node = letter_free(node);
}
