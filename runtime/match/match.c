/* Matching past the head of a list. */
#include "runtime/match/match.h"

static enum shape shape_of(int peer, uint64_t tag)
{
    return (peer == WEIR_ANY_PEER ? SHAPE_ANY_PEER : 0) | (tag == WEIR_ANY_TAG ? SHAPE_ANY_TAG : 0);
}

static int peer_in_shape(enum shape shape, int peer)
{
    return shape & SHAPE_ANY_PEER ? WEIR_ANY_PEER : peer;
}

static uint64_t tag_in_shape(enum shape shape, uint64_t tag)
{
    return shape & SHAPE_ANY_TAG ? WEIR_ANY_TAG : tag;
}

static void prefix_init(struct hashed_prefix *prefix, struct link *list)
{
    prefix->last = list;
    table_init(&prefix->table);
}

static void prefix_extend(struct hashed_prefix *prefix, struct candidate *candidate, struct table_entry *entry,
                          enum shape shape)
{
    table_add(&prefix->table, entry, peer_in_shape(shape, candidate->peer), tag_in_shape(shape, candidate->tag));
    candidate->hashed |= 1U << shape;
    prefix->last = &candidate->link;
}

static void prefix_remove(struct hashed_prefix *prefix, struct candidate *candidate, struct table_entry *entry)
{
    table_remove(&prefix->table, entry);
    if (prefix->last == &candidate->link) prefix->last = candidate->link.prev;
}

/* The first candidate that is younger than `age`, or the list's head. */
static struct link *place_for_age(struct link *list, uint64_t age)
{
    struct link *place = list->next;
    while (place != list && container_of(place, struct candidate, link)->age < age) place = place->next;
    return place;
}

void postings_init(struct postings *postings)
{
    *postings = (struct postings){0};
    list_init(&postings->list);
    prefix_init(&postings->prefix, &postings->list);
}

void postings_destroy(struct postings *postings)
{
    table_destroy(&postings->prefix.table);
}

struct posting *postings_search(struct postings *postings, int peer, uint64_t tag)
{
    struct hashed_prefix *prefix = &postings->prefix;
    struct posting *oldest = NULL;
    for (enum shape shape = 0; shape < SHAPES; shape++) {
        if (!postings->hashed[shape]) continue;
        struct table_entry *entry = table_find(&prefix->table, peer_in_shape(shape, peer), tag_in_shape(shape, tag));
        struct posting *found = entry ? container_of(entry, struct posting, entry) : NULL;
        if (found && (!oldest || found->candidate.age < oldest->candidate.age)) oldest = found;
    }
    if (oldest) return oldest;

    for (struct link *link = prefix->last->next; link != &postings->list; link = link->next) {
        struct posting *posting = posting_of(link);
        struct candidate *wanted = &posting->candidate;
        if (pattern_fits(wanted->peer, wanted->tag, peer, tag)) return posting;
        enum shape shape = shape_of(wanted->peer, wanted->tag);
        prefix_extend(prefix, wanted, &posting->entry, shape);
        postings->hashed[shape]++;
    }
    return NULL;
}

void postings_unhash(struct postings *postings, struct posting *posting)
{
    prefix_remove(&postings->prefix, &posting->candidate, &posting->entry);
    postings->hashed[__builtin_ctz(posting->candidate.hashed)]--;
    posting->candidate.hashed = 0;
}

void postings_restore(struct postings *postings, struct posting *posting)
{
    struct link *place = place_for_age(&postings->list, posting->candidate.age);
    while (place != &postings->list && posting_of(place)->candidate.hashed)
        postings_unhash(postings, posting_of(postings->prefix.last));
    list_append(place, &posting->candidate.link);
}

void arrivals_init(struct arrivals *arrivals)
{
    arrivals->next_age = 0;
    list_init(&arrivals->list);
    for (enum shape shape = 0; shape < SHAPE_ANY; shape++) prefix_init(&arrivals->prefixes[shape], &arrivals->list);
}

void arrivals_destroy(struct arrivals *arrivals)
{
    for (enum shape shape = 0; shape < SHAPE_ANY; shape++) table_destroy(&arrivals->prefixes[shape].table);
}

/* A receive with both wildcards takes the head, and never comes here. */
struct arrival *arrivals_search(struct arrivals *arrivals, int peer, uint64_t tag)
{
    enum shape shape = shape_of(peer, tag);
    struct hashed_prefix *prefix = &arrivals->prefixes[shape];
    struct table_entry *entry = table_find(&prefix->table, peer, tag);
    if (entry) return container_of(entry - shape, struct arrival, entries);

    for (struct link *link = prefix->last->next; link != &arrivals->list; link = link->next) {
        struct arrival *arrival = arrival_of(link);
        if (pattern_fits(peer, tag, arrival->candidate.peer, arrival->candidate.tag)) return arrival;
        prefix_extend(prefix, &arrival->candidate, &arrival->entries[shape], shape);
    }
    return NULL;
}

void arrivals_unhash(struct arrivals *arrivals, struct arrival *arrival)
{
    for (enum shape shape = 0; shape < SHAPE_ANY; shape++)
        if (arrival->candidate.hashed >> shape & 1)
            prefix_remove(&arrivals->prefixes[shape], &arrival->candidate, &arrival->entries[shape]);
    arrival->candidate.hashed = 0;
}

void arrivals_restore(struct arrivals *arrivals, struct arrival *arrival)
{
    struct link *place = place_for_age(&arrivals->list, arrival->candidate.age);
    struct link *end = place;
    while (end != &arrivals->list && arrival_of(end)->candidate.hashed) end = end->next;
    /* From the back, so that each prefix shrinks to what lies before the place. */
    for (; end != place; end = end->prev) arrivals_unhash(arrivals, arrival_of(end->prev));
    list_append(place, &arrival->candidate.link);
}
