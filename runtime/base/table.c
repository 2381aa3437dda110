/* A table's buckets. */
#include "runtime/base/table.h"

#include <stdlib.h>

enum { TABLE_GROWTH_BITS = 2 };

void table_init(struct table *table)
{
    *table = (struct table){.buckets = table->first_buckets, .shift = 63, .capacity = count_of(table->first_buckets)};
}

void table_destroy(struct table *table)
{
    if (table->buckets != table->first_buckets) free(table->buckets);
}

void table_grow(struct table *table)
{
    struct table grown = {.shift = table->shift - TABLE_GROWTH_BITS, .capacity = table->capacity << TABLE_GROWTH_BITS};
    grown.buckets = calloc(grown.capacity, sizeof(struct table_entry *));
    if (!grown.buckets) return;
    for (size_t bucket = 0; bucket < table->capacity; bucket++) {
        for (struct table_entry *entry = table->buckets[bucket], *next; entry; entry = next) {
            next = entry->next;
            entry->next = NULL;
            entry->place = table_place(&grown, entry->peer, entry->number);
            *entry->place = entry;
        }
    }
    grown.keys = table->keys;
    table_destroy(table);
    *table = grown;
}
