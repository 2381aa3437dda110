/* Keeps the ranks that were met, tells them of this host's ports, and tells the host what each one lacks. */
#include "channels/ib/attempt.h"

#include "runtime/base/memory.h"

#include <stdio.h>

/* Events of a port come in bursts. */
#define IB_SURVEY_DELAY (5 * MILLISECOND)

enum { IB_READS_MAX = 16 };

/* ---- Explaining ---- */

void ib_text_keep(char **kept, const char *text)
{
    free(*kept);
    *kept = *text ? strdup(text) : NULL;
}

void ib_contact_lacks_ports(struct ib_contact *contact, int rank, const char *remarks)
{
    char reason[ERROR_TEXT_SIZE];
    snprintf(reason, sizeof reason, "rank %d has no usable RDMA port%s%.460s", rank, *remarks ? ": " : "", remarks);
    ib_text_keep(&contact->amiss, reason);
}

static void ib_contact_find_reason(const struct ib_contact *contact, char *reason, size_t capacity)
{
    const char *failure = ib_goals_failure(contact), *known = failure ? failure : contact->amiss;
    const char *late = contact->is_overdue ? "no link within WEIR_CONNECT_TIMEOUT: " : "";
    if (known || !contact->is_overdue)
        snprintf(reason, capacity, "%s%s", known && strncmp(known, late, strlen(late)) == 0 ? "" : late,
                 known ? known : "");
    else if (list_is_empty(&contact->attempts))
        snprintf(reason, capacity, "%srank %d takes no part in the wire-up", late, contact->rank);
    else
        snprintf(reason, capacity, "%srank %d is still %s", late, contact->ib->runtime->rank,
                 ib_attempt_show(container_of(contact->attempts.next, struct ib_attempt, link)).text);
}

void ib_contact_explain(struct ib_contact *contact)
{
    struct ib_note verdict = {.head.kind = IB_NOTE_VERDICT};
    bool is_final = !contact->paths && (contact->is_overdue || contact->is_hopeless);
    ib_contact_find_reason(contact, verdict.text, sizeof verdict.text);
    if (is_final == contact->was_final && strcmp(verdict.text, contact->explained ? contact->explained : "") == 0)
        return;
    contact->was_final = is_final;
    verdict.head.is_final = is_final;
    ib_text_keep(&contact->explained, verdict.text);
    if (ib_contact_is_initiator(contact)) ib_note_tell(contact->ib, contact->rank, &verdict);
    contact->ib->host->explain(contact->ib->host, contact->rank, verdict.text, is_final);
}

static void ib_contact_on_deadline(struct alarm *alarm)
{
    struct ib_contact *contact = container_of(alarm, struct ib_contact, deadline);
    contact->is_overdue = true;
    if (!contact->is_hopeless) ib_contact_explain(contact);
}

static void ib_contact_set_deadline(struct ib_contact *contact, bool is_wanted)
{
    struct ib *ib = contact->ib;
    int64_t time = is_wanted ? deadline_after(clock_now(), ib->runtime->config->connect_timeout) : NEVER;
    alarm_set(&ib->alarms, &contact->deadline, time);
}

void ib_contact_count_path(struct ib_contact *contact, bool is_up)
{
    contact->paths = is_up ? contact->paths + 1 : contact->paths - 1;
    contact->is_overdue = contact->is_hopeless = false;
    ib_contact_set_deadline(contact, !contact->paths);
}

/* ---- This host's ports ---- */

static uint8_t ib_reads_within(int limit)
{
    return (uint8_t)(limit < 0 ? 0 : smaller((unsigned)limit, IB_READS_MAX));
}

static void ib_contacts_survey(struct ib_contacts *contacts)
{
    struct ib_roster *own = memset(&contacts->own, 0, sizeof contacts->own);
    char *remarks = contacts->remarks;
    *remarks = '\0';
    contacts->has_hope = false;
    list_for_each(link, &contacts->ib->devices) {
        const struct ib_device *device = container_of(link, struct ib_device, link);
        unsigned first = own->ports.count;
        if (device->is_broken)
            ib_remark(remarks, sizeof contacts->remarks, "%s has failed", device->context->device->name);
        else
            contacts->has_hope |=
                ib_survey(contacts->ib->config, device->context, &own->ports, remarks, sizeof contacts->remarks);
        for (unsigned i = first; i < own->ports.count; i++) {
            uint8_t *mtu = &own->ports.at[i].mtu;
            while (*mtu > IBV_MTU_256 && 256 << (*mtu - IBV_MTU_256) > device->tuning.mtu) --*mtu;
            own->limits[i] = (struct ib_limits){.frame_queues = (uint8_t)device->frame_queues,
                                                .reads_out = ib_reads_within(device->limits.max_qp_init_rd_atom),
                                                .reads_in = ib_reads_within(device->limits.max_qp_rd_atom)};
        }
    }
}

static void ib_contact_use_survey(struct ib_contact *contact)
{
    const struct ib_contacts *contacts = contact->ib->contacts;
    if (ib_contact_is_initiator(contact)) {
        ib_goals_set(contact);
    } else {
        struct ib_note note = {
            .head = {.kind = IB_NOTE_PORTS,
                     .methods = (uint8_t)ib_methods_allowed(contact->ib->config),
                     .is_final = !contacts->has_hope},
            .roster = contacts->own,
        };
        memcpy(note.text, contacts->remarks, sizeof note.text);
        ib_note_tell(contact->ib, contact->rank, &note);
    }
    ib_contact_explain(contact);
}

static void ib_contacts_on_survey(struct alarm *alarm)
{
    struct ib_contacts *contacts = container_of(alarm, struct ib_contacts, survey);
    ib_contacts_survey(contacts);
    list_for_each(link, &contacts->all) ib_contact_use_survey(container_of(link, struct ib_contact, link));
}

void ib_contacts_review(struct ib *ib)
{
    struct ib_contacts *contacts = ib->contacts;
    if (contacts && !contacts->survey.link.next)
        alarm_set(&ib->alarms, &contacts->survey, clock_now() + IB_SURVEY_DELAY);
}

/* ---- Coming and going ---- */

/* False without memory. A start that fails leaves no ports, and is tried again for the next rank. */
static bool ib_contacts_open(struct ib *ib)
{
    struct ib_contacts *contacts = ib->contacts;
    if (!contacts) {
        contacts = ib->contacts = calloc(1, sizeof *contacts);
        if (!contacts) return false;
        contacts->ib = ib;
        contacts->survey.on_time = ib_contacts_on_survey;
        list_init(&contacts->all);
        table_init(&contacts->by_rank);
    }
    if (ib->is_started) return true;
    if (ib_start(ib))
        ib_contacts_on_survey(&contacts->survey);
    else
        snprintf(contacts->remarks, sizeof contacts->remarks, "%s", weir_last_error());
    return true;
}

struct ib_contact *ib_contact_of(const struct ib *ib, int rank)
{
    struct table_entry *entry = ib->contacts ? table_find(&ib->contacts->by_rank, rank, 0) : NULL;
    return entry ? container_of(entry, struct ib_contact, entry) : NULL;
}

void ib_meet(struct bypass *bypass, int rank, unsigned lane_groups)
{
    struct ib *ib = ib_of(bypass);
    struct ib_contact *contact = ib_contacts_open(ib) ? malloc(sizeof *contact) : NULL;
    if (!contact) {
        ib->host->explain(ib->host, rank, "out of memory", true);
        return;
    }
    *contact = (struct ib_contact){
        .ib = ib, .rank = rank, .lane_groups = lane_groups, .deadline.on_time = ib_contact_on_deadline};
    list_init(&contact->attempts);
    list_init(&contact->goals);
    list_append(&ib->contacts->all, &contact->link);
    table_add(&ib->contacts->by_rank, &contact->entry, rank, 0);
    contact->is_hopeless = !ib->contacts->has_hope;
    if (!ib->contacts->own.ports.count) ib_contact_lacks_ports(contact, ib->runtime->rank, ib->contacts->remarks);
    ib_contact_set_deadline(contact, true);
    ib_contact_use_survey(contact);
}

static void ib_contact_hear_ports(struct ib_contact *contact, const void *bytes, size_t size)
{
    void *copy = malloc(size);
    if (!copy) {
        ib_text_keep(&contact->amiss, "out of memory");
        return;
    }
    free(contact->ports_note);
    contact->ports_note = memcpy(copy, bytes, size);
    contact->ports_note_size = size;
    ib_goals_set(contact);
}

static bool ib_note_is_for(const struct ib_contact *contact, enum ib_note_kind kind)
{
    return kind == IB_NOTE_END || ib_contact_is_initiator(contact) == (kind == IB_NOTE_PORTS || kind == IB_NOTE_ANSWER);
}

void ib_hear(struct bypass *bypass, int rank, const void *note, size_t size)
{
    struct ib_contact *contact = ib_contact_of(ib_of(bypass), rank);
    if (!contact) return;
    struct ib_note heard;
    if (!ib_note_read(&heard, note, size) || !ib_note_is_for(contact, heard.head.kind)) {
        snprintf(heard.text, sizeof heard.text, "rank %d sent a wire-up note that makes no sense", rank);
        ib_text_keep(&contact->amiss, heard.text);
    } else if (heard.head.kind == IB_NOTE_PORTS) {
        ib_contact_hear_ports(contact, note, size);
    } else if (heard.head.kind == IB_NOTE_VERDICT) {
        ib_text_keep(&contact->amiss, heard.text);
        contact->is_hopeless = heard.head.is_final;
    } else {
        ib_attempts_hear(contact, &heard);
    }
    ib_contact_explain(contact);
}

static void ib_contact_destroy(struct ib_contact *contact)
{
    ib_attempts_drop(contact);
    ib_goals_drop(contact);
    ib_contact_set_deadline(contact, false);
    table_remove(&contact->ib->contacts->by_rank, &contact->entry);
    list_remove(&contact->link);
    free(contact->ports_note);
    free(contact->amiss);
    free(contact->explained);
    free(contact);
}

void ib_forget(struct bypass *bypass, int rank)
{
    struct ib_contact *contact = ib_contact_of(ib_of(bypass), rank);
    if (contact) ib_contact_destroy(contact);
}

void ib_contacts_close(struct ib *ib)
{
    struct ib_contacts *contacts = ib->contacts;
    if (!contacts) return;
    list_for_each(link, &contacts->all) ib_contact_destroy(container_of(link, struct ib_contact, link));
    ib_rdmacm_close(contacts);
    alarm_set(&ib->alarms, &contacts->survey, NEVER);
    table_destroy(&contacts->by_rank);
    free(contacts);
    ib->contacts = NULL;
}
