/* The initiator's part: pairs the ports, and keeps trying until each pair has a link or its time is up. */
#include "channels/ib/attempt.h"

#include "runtime/base/memory.h"

#include <sodium.h>
#include <stdio.h>

#define IB_PAUSE_MIN (10 * MILLISECOND)

/* After its time is up, a goal is tried once in a while: no event tells that a switch has come back. */
#define IB_REST_MIN (30 * SECOND)
/* A path may pass the greetings and nothing longer. Links that keep ending sooner than this are given a rest. */
#define IB_SHORT_LIFE (60 * SECOND)

enum { IB_PAUSE_DOUBLINGS = 7, IB_REST_DOUBLINGS = 5, IB_SHORT_LIVES_MAX = 6 };

struct ib_goal {
    struct link link;
    struct ib_contact *contact;
    struct ib_pair pair;                        /* In the latest survey, and the peer's latest note. */
    uint8_t mark[crypto_generichash_BYTES_MIN]; /* Of its ends: it finds the goal again when those have changed. */
    unsigned methods;                           /* None while the ports are being paired again, until it is chosen. */
    struct ib_attempt *attempt;
    struct alarm next_try;
    unsigned tries, rests, short_lives;
    int64_t deadline, up_since;
    bool was_extended, is_unresolved;
    char *failure;
};

static void ib_pair_ends(const struct ib_contact *contact, const struct ib_roster *far, struct ib_pair pair,
                         struct ib_roster *ends)
{
    ends->ports.count = 0;
    ib_roster_pick(ends, &contact->ib->contacts->own, pair.port[IB_INITIATOR], pair.gid[IB_INITIATOR]);
    ib_roster_pick(ends, far, pair.port[IB_RESPONDER], pair.gid[IB_RESPONDER]);
}

static void ib_goal_ends(const struct ib_goal *goal, struct ib_roster *ends)
{
    struct ib_note far;
    ib_note_read(&far, goal->contact->ports_note, goal->contact->ports_note_size);
    ib_pair_ends(goal->contact, &far.roster, goal->pair, ends);
}

/* ---- Trying ---- */

static void ib_goal_try(struct alarm *alarm)
{
    struct ib_goal *goal = container_of(alarm, struct ib_goal, next_try);
    struct ib_roster ends = {0};
    ib_goal_ends(goal, &ends);
    if (goal->tries) ib_count(&goal->contact->ib->counters.common.connect_retries, 1);
    /* On RoCE, oob would only hold up the event thread while the kernel looks for that same address. */
    unsigned turn = goal->is_unresolved ? 0 : goal->tries;
    const struct ib_method *method = ib_method_choose(goal->methods, ends.ports.at[0].transport, turn);
    goal->tries++;
    goal->is_unresolved = false;
    ib_attempt_begin(goal->contact, goal, &ends, method, &goal->attempt);
    ib_contact_explain(goal->contact);
}

static void ib_goal_allow_time(struct ib_goal *goal)
{
    goal->deadline = deadline_after(clock_now(), goal->contact->ib->runtime->config->connect_timeout);
}

static void ib_goal_start(struct ib_goal *goal, int64_t pause)
{
    ib_goal_allow_time(goal);
    goal->was_extended = false;
    if (goal->attempt) return;
    goal->tries = 0;
    alarm_set(&goal->contact->ib->alarms, &goal->next_try, clock_now() + pause);
}

/* One of the two was stopped, which says nothing of the fabric. */
void ib_goal_on_answer(struct ib_goal *goal)
{
    if (goal->was_extended || clock_now() < goal->deadline) return;
    goal->was_extended = true;
    ib_goal_allow_time(goal);
}

void ib_goal_on_unresolved(struct ib_goal *goal)
{
    goal->is_unresolved = true;
}

static void ib_goal_rest(struct ib_goal *goal)
{
    int64_t rest = IB_REST_MIN << smaller(goal->rests++, IB_REST_DOUBLINGS);
    alarm_set(&goal->contact->ib->alarms, &goal->next_try, clock_now() + rest);
}

void ib_goal_on_up(struct ib_goal *goal)
{
    goal->up_since = clock_now();
    ib_text_keep(&goal->failure, "");
}

void ib_goal_on_end(struct ib_goal *goal, bool was_up, const char *reason)
{
    struct ib_roster ends;
    ib_goal_ends(goal, &ends);
    char failure[ERROR_TEXT_SIZE + 2 * sizeof(struct ib_text) + 32];
    snprintf(failure, sizeof failure, "the link from %s to %s %s", ib_port_show(&ends.ports.at[IB_INITIATOR], 0).text,
             ib_port_show(&ends.ports.at[IB_RESPONDER], 0).text, reason);
    ib_text_keep(&goal->failure, failure);
    goal->attempt = NULL;
    if (was_up) {
        if (clock_now() - goal->up_since >= IB_SHORT_LIFE) goal->short_lives = goal->rests = 0;
        if (++goal->short_lives > IB_SHORT_LIVES_MAX)
            ib_goal_rest(goal);
        else
            ib_goal_start(goal, IB_PAUSE_MIN); /* If its port went down, a survey has seen that by then. */
        return;
    }
    /* Spread out, so that a job's ranks do not come back to a busy subnet administrator all at once. */
    uint32_t pause = (uint32_t)IB_PAUSE_MIN << smaller(goal->tries - 1, IB_PAUSE_DOUBLINGS);
    int64_t time = clock_now() + pause / 2 + randombytes_uniform(pause / 2);
    if (time < goal->deadline)
        alarm_set(&goal->contact->ib->alarms, &goal->next_try, time);
    else
        ib_goal_rest(goal);
}

const char *ib_goals_failure(const struct ib_contact *contact)
{
    list_for_each(link, &contact->goals) {
        const struct ib_goal *goal = container_of(link, struct ib_goal, link);
        if (goal->failure) return goal->failure;
    }
    return NULL;
}

/* ---- Pairing ---- */

static void ib_goal_destroy(struct ib_goal *goal)
{
    alarm_set(&goal->contact->ib->alarms, &goal->next_try, NEVER);
    list_remove(&goal->link);
    free(goal->failure);
    free(goal);
}

/* Finds the goal with these ends, or makes one. NULL with error_set. */
static struct ib_goal *ib_goal_for(struct ib_contact *contact, const struct ib_roster *ends)
{
    struct ib_goal fresh = {.contact = contact, .next_try.on_time = ib_goal_try};
    crypto_generichash(fresh.mark, sizeof fresh.mark, (const uint8_t *)ends->ports.at,
                       IB_SIDES * sizeof *ends->ports.at, NULL, 0);
    list_for_each(link, &contact->goals) {
        struct ib_goal *goal = container_of(link, struct ib_goal, link);
        if (memcmp(goal->mark, fresh.mark, sizeof fresh.mark) == 0) return goal;
    }
    struct ib_goal *goal = malloc(sizeof *goal);
    if (!goal) return error_set(WEIR_ERR_NO_MEMORY, "out of memory"), NULL;
    *goal = fresh;
    list_append(&contact->goals, &goal->link);
    return goal;
}

/* Gives their count, and notes in the contact why there are not more. */
static unsigned ib_goals_choose(struct ib_contact *contact, const struct ib_note *far)
{
    const struct ib_contacts *contacts = contact->ib->contacts;
    int rank = contact->ib->runtime->rank;
    if (!contacts->own.ports.count) return ib_contact_lacks_ports(contact, rank, contacts->remarks), 0;
    if (!far->roster.ports.count) return ib_contact_lacks_ports(contact, contact->rank, far->text), 0;

    struct ib_pair pairs[PATHS_MAX];
    char reason[ERROR_TEXT_SIZE] = "";
    unsigned pair_count = ib_pair_ports(&contacts->own.ports, &far->roster.ports, pairs, reason, sizeof reason);
    if (pair_count && pair_count < contact->most_goals)
        snprintf(reason, sizeof reason, "fewer ports are usable than before; rank %d: %.200s; rank %d: %.200s", rank,
                 *contacts->remarks ? contacts->remarks : "all are up", contact->rank,
                 *far->text ? far->text : "all are up");
    else if (pair_count)
        *reason = '\0';
    ib_text_keep(&contact->amiss, reason);

    unsigned count = 0;
    for (unsigned i = 0; i < pair_count; i++) {
        struct ib_roster ends;
        ib_pair_ends(contact, &far->roster, pairs[i], &ends);
        unsigned methods = ib_methods_between(contact, &ends, far->head.methods);
        struct ib_goal *goal = methods ? ib_goal_for(contact, &ends) : NULL;
        if (!goal) {
            ib_text_keep(&contact->amiss, weir_last_error());
            continue;
        }
        goal->pair = pairs[i];
        goal->methods = methods;
        count++;
    }
    return count;
}

void ib_goals_set(struct ib_contact *contact)
{
    struct ib_note far;
    if (!contact->ports_note || !ib_note_read(&far, contact->ports_note, contact->ports_note_size)) return;
    list_for_each(link, &contact->goals) container_of(link, struct ib_goal, link)->methods = 0;
    unsigned count = ib_goals_choose(contact, &far);
    list_for_each(link, &contact->goals) {
        struct ib_goal *goal = container_of(link, struct ib_goal, link);
        if (goal->methods) {
            ib_goal_start(goal, 0);
            continue;
        }
        if (goal->attempt) ib_attempt_abandon(goal->attempt);
        ib_goal_destroy(goal);
    }
    contact->most_goals = (unsigned)larger(contact->most_goals, count);
    /* A port that is down gets until the deadline to come up. */
    const struct ib_contacts *contacts = contact->ib->contacts;
    bool is_mismatch = !contact->most_goals && contacts->own.ports.count && far.roster.ports.count &&
                       !*contacts->remarks && !*far.text;
    contact->is_hopeless = is_mismatch || !contacts->has_hope || far.head.is_final;
}

void ib_goals_drop(struct ib_contact *contact)
{
    list_for_each(link, &contact->goals) ib_goal_destroy(container_of(link, struct ib_goal, link));
}
