/* Wire-up, all on the event thread.
 *
 * A contact is a rank that was met. At the initiator it has a goal for each pair of ports that should have a link. An
 * attempt owns one link at either end, from the request until the link is destroyed. A method joins its queue pairs. */
#pragma once

#include "channels/ib/note.h"

struct ib_contacts {
    struct ib *ib;
    struct link all;
    struct table by_rank;
    struct ib_roster own;
    bool has_hope;                 /* Of a port, now or later. */
    char remarks[ERROR_TEXT_SIZE]; /* On the ports that are missing from it. */
    struct alarm survey;
    struct ib_rdmacm *rdmacm; /* From that method's first use. */
};

/* Its texts are allocated, or NULL for none. */
struct ib_contact {
    struct link link;
    struct table_entry entry;
    struct ib *ib;
    int rank;
    unsigned lane_groups;
    struct link attempts;
    unsigned paths;
    struct alarm deadline; /* Set when it is left with no path. */
    bool is_overdue, is_hopeless, was_final;
    char *amiss, *explained;

    /* At the initiator. */
    struct link goals;
    unsigned most_goals;
    void *ports_note; /* The peer's latest, still packed. */
    size_t ports_note_size;
};

/* ---- contact.c ---- */

static inline bool ib_contact_is_initiator(const struct ib_contact *contact)
{
    return contact->ib->runtime->rank < contact->rank;
}

/* NULL if that rank was not met, or is forgotten. */
struct ib_contact *ib_contact_of(const struct ib *ib, int rank);
/* Replaces an allocated text. */
void ib_text_keep(char **kept, const char *text);
/* For a side whose survey found nothing. */
void ib_contact_lacks_ports(struct ib_contact *contact, int rank, const char *remarks);
void ib_contact_count_path(struct ib_contact *contact, bool is_up);
/* After anything has happened: tells the host, and the responder, what is now amiss. */
void ib_contact_explain(struct ib_contact *contact);

/* ---- goal.c ---- */

struct ib_goal;

/* Pairs the ports as they are now. Links of pairs that remain are kept, and goals that were given up begin again. */
void ib_goals_set(struct ib_contact *contact);
void ib_goals_drop(struct ib_contact *contact);
/* Why some goal has no link, or NULL. */
const char *ib_goals_failure(const struct ib_contact *contact);

/* From its attempt. */
void ib_goal_on_answer(struct ib_goal *goal);
void ib_goal_on_unresolved(struct ib_goal *goal); /* rdmacm found nobody at the address. */
void ib_goal_on_up(struct ib_goal *goal);
void ib_goal_on_end(struct ib_goal *goal, bool was_up, const char *reason);
