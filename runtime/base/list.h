/* An intrusive, circular, doubly linked list. Its head is a link like any other. */
#pragma once

#include <stdbool.h>

struct link {
    struct link *prev, *next;
};

/* The body may remove `item`. */
#define list_for_each(item, head)                                                            \
    for (struct link * (item) = (head)->next, *item##_next = (item)->next; (item) != (head); \
         (item) = item##_next, item##_next = (item)->next)

static inline void list_init(struct link *head)
{
    head->prev = head->next = head;
}

static inline bool list_is_empty(const struct link *head)
{
    return head->next == head;
}

/* Puts `item` just before `place`, which for a head is the list's end. */
static inline void list_append(struct link *place, struct link *item)
{
    struct link *before = place->prev;
    item->prev = before;
    item->next = place;
    before->next = item;
    place->prev = item;
}

static inline void list_remove(struct link *item)
{
    struct link *before = item->prev, *after = item->next;
    before->next = after;
    after->prev = before;
}
