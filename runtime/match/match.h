/* Matching: the receives that wait for a message, and the messages that wait for a receive.
 *
 * Each is a list in order of age, and most matches are at its head. A search hashes every entry that it has to pass
 * over, so no entry is passed twice and a match takes constant time on average, wildcards included. */
#pragma once

#include "runtime/base/table.h"

#include <weir.h>

/* Which of a receive's two fields are wildcards. */
enum shape { SHAPE_EXACT, SHAPE_ANY_PEER, SHAPE_ANY_TAG, SHAPE_ANY, SHAPES };

/* What receives and messages have in common. */
struct candidate {
    struct link link;
    uint64_t tag, age;
    int peer;
    unsigned hashed; /* A bit for each shape under which it is in a table. */
};

struct posting {
    struct candidate candidate;
    struct table_entry entry;
};

struct arrival {
    struct candidate candidate;
    struct table_entry entries[SHAPE_ANY];
};

/* The candidates from the list's head up to `last` are in the table. */
struct hashed_prefix {
    struct link *last;
    struct table table;
};

struct postings {
    struct link list;
    uint64_t next_age;
    struct hashed_prefix prefix;
    size_t hashed[SHAPES];
};

struct arrivals {
    struct link list;
    uint64_t next_age;
    struct hashed_prefix prefixes[SHAPE_ANY];
};

void postings_init(struct postings *postings);
void postings_destroy(struct postings *postings);
struct posting *postings_search(struct postings *postings, int peer, uint64_t tag);
void postings_unhash(struct postings *postings, struct posting *posting);
/* Puts back one that was removed, at its old place in the order. */
void postings_restore(struct postings *postings, struct posting *posting);

void arrivals_init(struct arrivals *arrivals);
void arrivals_destroy(struct arrivals *arrivals);
struct arrival *arrivals_search(struct arrivals *arrivals, int peer, uint64_t tag);
void arrivals_unhash(struct arrivals *arrivals, struct arrival *arrival);
void arrivals_restore(struct arrivals *arrivals, struct arrival *arrival);

static inline bool pattern_fits(int wanted_peer, uint64_t wanted_tag, int peer, uint64_t tag)
{
    return (wanted_tag == tag || wanted_tag == WEIR_ANY_TAG) && (wanted_peer == peer || wanted_peer == WEIR_ANY_PEER);
}

static inline struct posting *posting_of(struct link *link)
{
    return container_of(link, struct posting, candidate.link);
}

static inline struct arrival *arrival_of(struct link *link)
{
    return container_of(link, struct arrival, candidate.link);
}

/* Its peer and tag are set. Every receive gets its age, even one that is matched at once, because it may be restored.
 */
static inline void postings_prepare(struct postings *postings, struct posting *posting)
{
    posting->candidate.hashed = 0;
    posting->candidate.age = postings->next_age++;
}

static inline void postings_add(struct postings *postings, struct posting *posting)
{
    list_append(&postings->list, &posting->candidate.link);
}

/* The oldest receive that takes this message, or NULL. */
static ALWAYS_INLINE struct posting *postings_find(struct postings *postings, int peer, uint64_t tag)
{
    if (list_is_empty(&postings->list)) return NULL;
    struct posting *oldest = posting_of(postings->list.next);
    if (likely(pattern_fits(oldest->candidate.peer, oldest->candidate.tag, peer, tag))) return oldest;
    return postings_search(postings, peer, tag);
}

static ALWAYS_INLINE void postings_remove(struct postings *postings, struct posting *posting)
{
    if (unlikely(posting->candidate.hashed)) postings_unhash(postings, posting);
    list_remove(&posting->candidate.link);
}

static inline void arrivals_prepare(struct arrivals *arrivals, struct arrival *arrival, int peer, uint64_t tag)
{
    arrival->candidate = (struct candidate){.peer = peer, .tag = tag, .age = arrivals->next_age++};
}

static inline void arrivals_add(struct arrivals *arrivals, struct arrival *arrival)
{
    list_append(&arrivals->list, &arrival->candidate.link);
}

/* The oldest message that this receive takes, or NULL. */
static inline struct arrival *arrivals_find(struct arrivals *arrivals, int peer, uint64_t tag)
{
    if (list_is_empty(&arrivals->list)) return NULL;
    struct arrival *oldest = arrival_of(arrivals->list.next);
    if (likely(pattern_fits(peer, tag, oldest->candidate.peer, oldest->candidate.tag))) return oldest;
    return arrivals_search(arrivals, peer, tag);
}

static inline void arrivals_remove(struct arrivals *arrivals, struct arrival *arrival)
{
    if (unlikely(arrival->candidate.hashed)) arrivals_unhash(arrivals, arrival);
    list_remove(&arrival->candidate.link);
}
