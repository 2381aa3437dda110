/* An intrusive hash table from a peer and a number to the entries that have them, oldest first.
 * No call fails: without memory to grow, its chains get longer. */
#pragma once

#include "runtime/base/hints.h"
#include "runtime/base/list.h"

#include <stdint.h>

struct table_entry {
    struct table_entry *next;   /* In the bucket, which holds only each key's oldest entry. */
    struct table_entry **place; /* What points to it there; NULL for a younger twin. */
    struct link twins;          /* A circle of the entries with this key. */
    uint64_t number;
    int peer;
};

struct table {
    struct table_entry **buckets;
    unsigned shift; /* 64 less the bits of a bucket's index. */
    size_t keys, capacity;
    struct table_entry *first_buckets[2];
};

void table_init(struct table *table);
void table_destroy(struct table *table);
COLD void table_grow(struct table *table);

/* The pointer that leads to the key's oldest entry, or the NULL at the end of its bucket. */
static inline struct table_entry **table_place(const struct table *table, int peer, uint64_t number)
{
    const uint64_t golden = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = ((number ^ number >> 29) + (uint64_t)(unsigned)peer * UINT64_C(0xd1342543de82ef95)) * golden;
    struct table_entry **place = &table->buckets[hash >> table->shift];
    while (*place && ((*place)->number != number || (*place)->peer != peer)) place = &(*place)->next;
    return place;
}

static inline struct table_entry *table_find(const struct table *table, int peer, uint64_t number)
{
    return *table_place(table, peer, number);
}

static inline void table_add(struct table *table, struct table_entry *entry, int peer, uint64_t number)
{
    struct table_entry **place = table_place(table, peer, number), *oldest = *place;
    entry->peer = peer;
    entry->number = number;
    entry->next = NULL;
    entry->place = oldest ? NULL : place;
    if (oldest) {
        list_append(&oldest->twins, &entry->twins);
        return;
    }
    list_init(&entry->twins);
    *place = entry;
    if (unlikely(++table->keys * 2 > table->capacity)) table_grow(table);
}

static inline void table_remove(struct table *table, struct table_entry *entry)
{
    struct table_entry **place = entry->place, *next = entry->next;
    if (list_is_empty(&entry->twins)) {
        table->keys--;
    } else {
        struct table_entry *heir = container_of(entry->twins.next, struct table_entry, twins);
        list_remove(&entry->twins);
        if (!place) return;
        *place = heir;
        heir->place = place;
        place = &heir->next;
    }
    *place = next;
    if (next) next->place = place;
}
