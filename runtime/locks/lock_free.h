/* Lock-free free lists and pending queues: the one adapter to Concurrency Kit.
 *
 * ck's atomics are assembly, so ThreadSanitizer would see its links change but not the order between the changes. Its
 * functions are therefore left uninstrumented, and this file states the one edge that they give: whoever takes a node
 * comes after whoever put that node there. Races on what the nodes carry are still caught. */
#pragma once

#include "runtime/locks/sanitizer.h"

#define CK_USE_CC_BUILTINS 0 /* Under an analyser ck would choose them, and lose its double-width swap. */
#if TSAN_SEES_WEIR
#pragma clang attribute push(__attribute__((no_sanitize("thread"))), apply_to = function)
#endif
#include <ck_stack.h>
#if TSAN_SEES_WEIR
#pragma clang attribute pop
#endif

/* Part of whatever is listed. Once taken, `next` is the taker's to use. */
typedef ck_stack_entry_t node_t;

/* Any threads put and get. A getter may read a node that another has just got, so nodes outlive the list. */
struct free_list {
    _Alignas(16) ck_stack_t stack;
};

/* Any threads push; any may take all that is there. */
struct pending_queue {
    ck_stack_t stack;
};

/* ck's pushes order only earlier stores, and a node's last user may have been reading. */
static inline void node_release(node_t *node)
{
    tsan_release(node);
    ck_pr_fence_release();
}

static inline void free_list_put(struct free_list *list, node_t *node)
{
    node_release(node);
    ck_stack_push_mpmc(&list->stack, node);
}

/* NULL if it is empty. */
static inline node_t *free_list_get(struct free_list *list)
{
    node_t *node = ck_stack_pop_mpmc(&list->stack);
    ck_pr_fence_acquire();
    if (node) tsan_acquire(node);
    return node;
}

static inline void pending_push(struct pending_queue *queue, node_t *node)
{
    node_release(node);
    ck_stack_push_upmc(&queue->stack, node);
}

static inline bool pending_is_empty(const struct pending_queue *queue)
{
    return ck_pr_load_ptr(&queue->stack.head) == NULL;
}

/* Empties the queue into a chain through `next`, oldest first. */
static inline node_t *pending_take_all(struct pending_queue *queue)
{
    if (pending_is_empty(queue)) return NULL;
    node_t *oldest = NULL;
    for (node_t *node = ck_stack_batch_pop_upmc(&queue->stack), *older; node; node = older) {
        tsan_acquire(node);
        older = node->next;
        node->next = oldest;
        oldest = node;
    }
    return oldest;
}
