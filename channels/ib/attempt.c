/* Takes one link through its phases at either end, each against the clock. */
#include "channels/ib/attempt.h"

#include "runtime/base/memory.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdio.h>

#define IB_PHASE_LIMIT_MAX (20 * SECOND)
#define IB_REBUFF_GRACE (100 * MILLISECOND)

enum {
    IB_PHASE_SHARES = 3,             /* A phase that hangs leaves time for another method. */
    IB_ATTEMPTS_MAX = 4 * PATHS_MAX, /* Links that have failed count until the host closes their paths. */
};

static const char *const ib_phase_names[] = {
    [IB_PHASE_CREATING] = "creating queue pairs",
    [IB_PHASE_ASKING] = "waiting for the peer's answer",
    [IB_PHASE_ANSWERING] = "answering",
    [IB_PHASE_RESOLVING] = "resolving the address",
    [IB_PHASE_ROUTING] = "resolving the route",
    [IB_PHASE_CONNECTING] = "connecting",
    [IB_PHASE_AWAITING] = "waiting for the peer to connect",
    [IB_PHASE_GREETING] = "greeting",
    [IB_PHASE_UP] = "in use",
};

/* ---- Phases ---- */

struct ib_text ib_attempt_show(const struct ib_attempt *attempt)
{
    struct ib_text shown;
    snprintf(shown.text, sizeof shown.text, "%s (%s)", ib_phase_names[attempt->phase], attempt->method->name);
    return shown;
}

int64_t ib_phase_limit(const struct ib_attempt *attempt)
{
    int64_t timeout = attempt->contact->ib->runtime->config->connect_timeout;
    return timeout < 0 || timeout / IB_PHASE_SHARES > IB_PHASE_LIMIT_MAX ? IB_PHASE_LIMIT_MAX
                                                                         : timeout / IB_PHASE_SHARES;
}

static void ib_attempt_log_phase(const struct ib_attempt *attempt, const char *outcome)
{
    log_write(attempt->contact->ib->runtime->log, WEIR_LOG_DEBUG, "ib link %016" PRIx64 " to rank %d: %s %s %.3f ms",
              attempt->id, attempt->contact->rank, ib_attempt_show(attempt).text, outcome,
              (double)(clock_now() - attempt->phase_began) / MILLISECOND);
}

/* Notes are not lost, so asking again would gain nothing: that phase has only the contact's deadline. A peer that was
 * stopped for longer still answers, and gets its link. */
void ib_attempt_enter(struct ib_attempt *attempt, enum ib_phase phase)
{
    ib_attempt_log_phase(attempt, "took");
    attempt->phase = phase;
    attempt->phase_began = clock_now();
    int64_t limit = ib_phase_limit(attempt) * (phase == IB_PHASE_AWAITING ? IB_PHASE_SHARES : 1);
    bool is_timed = phase != IB_PHASE_ASKING && phase != IB_PHASE_UP;
    alarm_set(&attempt->contact->ib->alarms, &attempt->deadline, is_timed ? attempt->phase_began + limit : NEVER);
}

/* ---- Ending ---- */

static void ib_attempt_destroy(struct ib_attempt *attempt)
{
    alarm_set(&attempt->contact->ib->alarms, &attempt->deadline, NEVER);
    if (attempt->method->end) attempt->method->end(attempt);
    if (attempt->laid) ib_link_destroy(attempt->laid);
    list_remove(&attempt->link);
    free(attempt);
}

static void ib_tell_end(struct ib_contact *contact, uint64_t id, const char *reason)
{
    struct ib_note note = {.head = {.kind = IB_NOTE_END, .id = id}};
    snprintf(note.text, sizeof note.text, "%s", reason);
    ib_note_tell(contact->ib, contact->rank, &note);
}

static void ib_attempt_end(struct ib_attempt *attempt, const char *reason)
{
    struct ib_contact *contact = attempt->contact;
    struct ib_goal *goal = attempt->goal;
    bool was_up = attempt->phase == IB_PHASE_UP;
    ib_attempt_log_phase(attempt, "ended after");
    log_write(contact->ib->runtime->log, WEIR_LOG_DEBUG, "ib link %016" PRIx64 ": %s", attempt->id, reason);
    if (!attempt->is_over_there) ib_tell_end(contact, attempt->id, reason);
    ib_attempt_destroy(attempt);
    if (was_up) ib_contact_count_path(contact, false);
    if (goal) ib_goal_on_end(goal, was_up, reason);
}

void ib_attempt_fail(struct ib_attempt *attempt, const char *cause)
{
    struct ib_contact *contact = attempt->contact;
    char reason[ERROR_TEXT_SIZE];
    snprintf(reason, sizeof reason, "%s at rank %d while %s: %.360s",
             attempt->phase == IB_PHASE_UP ? "ended" : "failed", contact->ib->runtime->rank,
             ib_attempt_show(attempt).text, cause);
    ib_attempt_end(attempt, reason);
    ib_contact_explain(contact);
}

static void ib_attempt_on_deadline(struct alarm *alarm)
{
    struct ib_attempt *attempt = container_of(alarm, struct ib_attempt, deadline);
    if (attempt->phase == IB_PHASE_RESOLVING) ib_goal_on_unresolved(attempt->goal);
    ib_attempt_fail(attempt, attempt->rebuff ? attempt->rebuff : "timed out");
}

void ib_attempt_rebuffed(struct ib_attempt *attempt, const char *cause)
{
    if (attempt->rebuff) return;
    attempt->rebuff = cause;
    alarm_set(&attempt->contact->ib->alarms, &attempt->deadline, clock_now() + IB_REBUFF_GRACE);
}

void ib_attempt_abandon(struct ib_attempt *attempt)
{
    const char *reason = "the ports have changed";
    attempt->goal = NULL;
    if (attempt->phase == IB_PHASE_UP)
        ib_link_fail(attempt->laid, reason);
    else
        ib_attempt_end(attempt, reason);
}

void ib_attempts_drop(struct ib_contact *contact)
{
    list_for_each(link, &contact->attempts) ib_attempt_destroy(container_of(link, struct ib_attempt, link));
}

/* ---- The link ---- */

static void ib_attempt_on_link_end(struct ib_link *link, const char *reason)
{
    ib_attempt_fail(link->plan.owner, reason);
}

static void ib_attempt_on_link_ready(struct ib_link *link)
{
    struct ib_attempt *attempt = link->plan.owner;
    struct ib_contact *contact = attempt->contact;
    struct ib *ib = contact->ib;
    if (!ib->host->path_up(ib->host, contact->rank, &link->path)) {
        ib_attempt_fail(attempt, "there is no memory or room for another path");
        return;
    }
    ib_attempt_enter(attempt, IB_PHASE_UP);
    if (attempt->method->on_up) attempt->method->on_up(attempt);
    struct ib_tally *tally = &ib->counters.common;
    ib_count(attempt->method->kind == IB_CONNECT_OOB ? &tally->paths_by_oob : &tally->paths_by_rdmacm, 1);
    ib_contact_count_path(contact, true);
    if (attempt->goal) ib_goal_on_up(attempt->goal);
    ib_contact_explain(contact);
}

void ib_attempt_greet(struct ib_attempt *attempt)
{
    ib_attempt_enter(attempt, IB_PHASE_GREETING);
    ib_link_greet(attempt->laid);
}

static struct ib_terminal ib_terminal_of(const struct ib_roster *ends, bool is_responder)
{
    const struct ib_port *port = &ends->ports.at[is_responder];
    uint8_t reads = (uint8_t)smaller(ends->limits[is_responder].reads_out, ends->limits[!is_responder].reads_in);
    return (struct ib_terminal){.gid = port->gids[0], .lid = port->lid, .number = port->number, .reads = reads};
}

/* Both sides work out the same terms from the same ends. */
static bool ib_attempt_lay(struct ib_attempt *attempt, const struct ib_roster *ends)
{
    struct ib_contact *contact = attempt->contact;
    bool is_initiator = ib_contact_is_initiator(contact);
    const struct ib_port *near = &ends->ports.at[!is_initiator], *far = &ends->ports.at[is_initiator];
    attempt->transport = near->transport;
    attempt->mtu = (enum ibv_mtu)smaller(near->mtu, far->mtu);
    attempt->needs_grh = near->needs_grh || far->needs_grh;
    attempt->near = ib_terminal_of(ends, !is_initiator);
    attempt->far = ib_terminal_of(ends, is_initiator);

    struct ib_device *device = ib_device_named(contact->ib, near->device);
    if (!device || device->is_broken) return error_set(WEIR_ERR_SYSTEM, "%s has failed", near->device), false;
    attempt->laid = ib_link_create(&(struct ib_link_plan){
        .device = device,
        .near = near,
        .far = far,
        .id = attempt->id,
        .lane_groups = contact->lane_groups,
        .frame_queues = (unsigned)larger(ends->limits[0].frame_queues, ends->limits[1].frame_queues),
        .is_initiator = is_initiator,
        .can_fetch = attempt->near.reads && attempt->far.reads,
        .owner = attempt,
        .on_ready = ib_attempt_on_link_ready,
        .on_end = ib_attempt_on_link_end,
    });
    return attempt->laid;
}

static struct ib_attempt *ib_attempt_create(struct ib_contact *contact, const struct ib_method *method, uint64_t id)
{
    struct ib_attempt *attempt = malloc(sizeof *attempt);
    if (!attempt) return error_set(WEIR_ERR_NO_MEMORY, "out of memory"), NULL;
    *attempt = (struct ib_attempt){.contact = contact,
                                   .method = method,
                                   .id = id,
                                   .phase_began = clock_now(),
                                   .deadline.on_time = ib_attempt_on_deadline};
    list_init(&attempt->calls);
    list_append(&contact->attempts, &attempt->link);
    return attempt;
}

/* ---- The initiator ---- */

void ib_attempt_begin(struct ib_contact *contact, struct ib_goal *goal, const struct ib_roster *ends,
                      const struct ib_method *method, struct ib_attempt **slot)
{
    struct ib_note note = {
        .head = {.kind = IB_NOTE_REQUEST,
                 .methods = (uint8_t)(1U << method->kind),
                 .lane_groups = (uint8_t)contact->lane_groups},
        .roster = *ends,
    };
    while (!note.head.id) randombytes_buf(&note.head.id, sizeof note.head.id);
    struct ib_attempt *attempt = *slot = ib_attempt_create(contact, method, note.head.id);
    if (!attempt) {
        ib_goal_on_end(goal, false, "failed for lack of memory");
        return;
    }
    attempt->goal = goal;
    if (ib_attempt_lay(attempt, ends) && method->request(attempt, &note.detail)) {
        ib_attempt_enter(attempt, IB_PHASE_ASKING);
        ib_note_tell(contact->ib, contact->rank, &note);
    } else {
        attempt->is_over_there = true;
        ib_attempt_fail(attempt, weir_last_error());
    }
}

/* ---- The responder ---- */

/* Whether the initiator's picture of this end is still true. */
static bool ib_end_is_own(const struct ib_roster *own, const struct ib_roster *ends)
{
    const struct ib_port *end = &ends->ports.at[IB_RESPONDER];
    for (unsigned i = 0; i < own->ports.count; i++) {
        const struct ib_port *port = &own->ports.at[i];
        if (strcmp(port->device, end->device) != 0 || port->number != end->number) continue;
        if (port->transport != end->transport || port->lid != end->lid || port->mtu != end->mtu ||
            memcmp(&own->limits[i], &ends->limits[IB_RESPONDER], sizeof *own->limits) != 0)
            return false;
        for (unsigned gid = 0; gid < port->gid_count; gid++)
            if (memcmp(&port->gids[gid], end->gids, sizeof *end->gids) == 0) return true;
    }
    return false;
}

/* NULL with error_set. */
static const struct ib_method *ib_request_check(const struct ib_contact *contact, const struct ib_note *request)
{
    const struct ib_roster *ends = &request->roster;
    unsigned attempts = 0;
    list_for_each(link, &contact->attempts) attempts++;
    if (attempts >= IB_ATTEMPTS_MAX) return error_set(WEIR_ERR_UNREACHABLE, "it has too many links"), NULL;
    if (request->head.lane_groups != contact->lane_groups)
        return error_set(WEIR_ERR_UNREACHABLE, "the ranks differ on the number of groups of lanes"), NULL;
    if (!ib_end_is_own(&contact->ib->contacts->own, ends))
        return error_set(WEIR_ERR_UNREACHABLE, "its port is down or has changed"), NULL;
    return ib_method_choose(ib_methods_between(contact, ends, request->head.methods), ends->ports.at[0].transport, 0);
}

static void ib_request_hear(struct ib_contact *contact, const struct ib_note *request)
{
    struct ib_note answer = {.head = {.kind = IB_NOTE_ANSWER, .id = request->head.id}};
    const struct ib_method *method = ib_request_check(contact, request);
    struct ib_attempt *attempt = method ? ib_attempt_create(contact, method, request->head.id) : NULL;
    if (!attempt) {
        snprintf(answer.text, sizeof answer.text, "was refused by rank %d: %.400s", contact->ib->runtime->rank,
                 weir_last_error());
        ib_tell_end(contact, request->head.id, answer.text);
        return;
    }
    if (ib_attempt_lay(attempt, &request->roster)) {
        ib_attempt_enter(attempt, IB_PHASE_ANSWERING);
        if (method->answer(attempt, &request->detail, &answer.detail)) {
            ib_attempt_enter(attempt, IB_PHASE_AWAITING);
            ib_note_tell(contact->ib, contact->rank, &answer);
            return;
        }
    }
    ib_attempt_fail(attempt, weir_last_error());
}

/* ---- Notes ---- */

struct ib_attempt *ib_attempt_find(const struct ib_contact *contact, uint64_t id)
{
    list_for_each(link, &contact->attempts) {
        struct ib_attempt *attempt = container_of(link, struct ib_attempt, link);
        if (attempt->id == id) return attempt;
    }
    return NULL;
}

/* A note may well name an attempt that has ended here meanwhile. */
void ib_attempts_hear(struct ib_contact *contact, const struct ib_note *note)
{
    struct ib_attempt *attempt = ib_attempt_find(contact, note->head.id);
    if (!attempt) {
        if (note->head.kind == IB_NOTE_REQUEST) ib_request_hear(contact, note);
    } else if (note->head.kind == IB_NOTE_ANSWER && attempt->phase == IB_PHASE_ASKING) {
        ib_goal_on_answer(attempt->goal);
        if (!attempt->method->connect(attempt, &note->detail)) ib_attempt_fail(attempt, weir_last_error());
    } else if (note->head.kind == IB_NOTE_END) {
        attempt->is_over_there = true;
        if (attempt->phase == IB_PHASE_UP)
            ib_link_fail(attempt->laid, "the other end has closed the link");
        else
            ib_attempt_end(attempt, note->text);
    }
}
