/* How a cargo begins and ends. */
#include "runtime/trunk/cargo.h"

#include "runtime/trunk/flow.h"
#include "runtime/trunk/loans.h"
#include "runtime/trunk/network.h"

void trunk_lock(struct trunk *trunk)
{
    mutex_lock(&trunk->lock);
    for (node_t *node = pending_take_all(&trunk->offered); node; node = node->next) {
        struct cargo *cargo = container_of(node, struct cargo, node);
        table_add(&trunk->cargoes, &cargo->entry, true, cargo->entry.number);
    }
    loans_read_mail(trunk);
}

struct cargo *cargo_find(const struct trunk *trunk, bool is_sender, uint64_t id)
{
    struct table_entry *entry = table_find(&trunk->cargoes, is_sender, id);
    struct cargo *cargo = entry ? container_of(entry, struct cargo, entry) : NULL;
    return cargo && cargo->state == PASSAGE_OPEN ? cargo : NULL;
}

static struct cargo *cargo_create(struct trunk *trunk, struct passage *passage)
{
    struct cargo *cargo = passage->state = malloc(sizeof *cargo);
    if (!cargo) return NULL;
    *cargo = (struct cargo){.trunk = trunk, .passage = passage, .state = PASSAGE_OPEN, .length = passage->length};
    list_init(&cargo->link);
    trunk->holders++;
    return cargo;
}

static bool cargo_is_moving(const struct cargo *cargo)
{
    return !list_is_empty(&cargo->link);
}

/* Nobody touches its buffer for the slices that are under way. */
static void cargo_leave_strands(const struct cargo *cargo) REQUIRES(TRUNK_LOCK)
{
    for (unsigned index = 0; index < cargo->trunk->strand_count; index++) {
        struct strand *strand = cargo->trunk->strands[index];
        if (strand->in.cargo == cargo) strand->in.cargo = NULL;
        if (strand->out.cargo == cargo) strand->out.cargo = NULL;
    }
}

static void cargo_begin_epoch(struct cargo *cargo, uint32_t epoch, uint64_t from) REQUIRES(TRUNK_LOCK)
{
    struct trunk *trunk = cargo->trunk;
    cargo_leave_strands(cargo);
    cargo->epoch = epoch;
    cargo->reach = cargo->settled = from;
    cargo->seams = cargo_seam(cargo, from);
    if (!cargo_is_moving(cargo)) list_append(&trunk->moving, &cargo->link);
    trunk->cargo_lanes |= doorbell_bit(cargo->passage->route.lane);
    trunk_needs_upkeep(trunk);
}

static void cargo_end(struct cargo *cargo, enum passage_state state) REQUIRES(TRUNK_LOCK)
{
    cargo_leave_strands(cargo);
    list_remove(&cargo->link);
    list_init(&cargo->link);
    if (list_is_empty(&cargo->trunk->moving)) cargo->trunk->cargo_lanes = 0;
    cargo->state = state;
}

void cargo_complete(struct cargo *cargo)
{
    cargo_end(cargo, PASSAGE_DONE);
    flow_tell(trunk_signals(cargo->trunk), SIGNAL_GOT, cargo->entry.number);
}

/* It takes no lock, because the caller has reserved a frame. */
bool cargo_offer(struct channel *channel, struct passage *passage, bool is_matched, struct ticket *ticket)
{
    (void)is_matched;
    struct trunk *trunk = network_trunk(network_of(channel), passage->route.peer);
    struct cargo *cargo = cargo_create(trunk, passage);
    if (!cargo) return false;
    cargo->entry.number = ++trunk->last_id;
    *ticket = (struct ticket){.index = cargo->entry.number, .generation = 1};
    pending_push(&trunk->offered, &cargo->node);
    return true;
}

/* The signal goes with the runtime's answer, or at the next advance. */
static void cargo_take(struct cargo *cargo) REQUIRES(TRUNK_LOCK)
{
    struct flow *flow = trunk_signals(cargo->trunk);
    cargo_begin_epoch(cargo, cargo->epoch + 1, cargo->gapless);
    uint64_t take[] = {cargo->entry.number, cargo->length, cargo->gapless,
                       cargo->epoch | (cargo->is_copied ? TAKE_BY_COPY : 0)};
    flow_lock(flow);
    flow_signal(flow, SIGNAL_TAKE, take, count_of(take));
    cargo->trunk->takes_end = flow->appended;
    flow_unlock(flow);
}

bool cargo_accept(struct channel *channel, struct passage *passage, struct ticket ticket)
{
    struct trunk *trunk = network_trunk(network_of(channel), passage->route.peer);
    struct cargo *cargo = cargo_create(trunk, passage);
    if (!cargo) return trunk_fault(trunk, "there was no memory to take its message"), false;
    trunk_lock(trunk);
    table_add(&trunk->cargoes, &cargo->entry, false, ticket.index);
    cargo_take(cargo);
    trunk_unlock(trunk);
    return true;
}

void cargo_take_again(struct cargo *cargo)
{
    cargo_take(cargo);
    flow_push(trunk_signals(cargo->trunk));
}

void cargoes_take_again(struct trunk *trunk)
{
    list_for_each(link, &trunk->moving) {
        struct cargo *cargo = container_of(link, struct cargo, link);
        if (!cargo->passage->is_sender) cargo_take(cargo);
    }
    flow_push(trunk_signals(trunk));
}

void cargo_decline(struct channel *channel, struct route route, struct ticket ticket)
{
    flow_tell(trunk_signals(network_trunk(network_of(channel), route.peer)), SIGNAL_STOP, ticket.index);
}

static void cargo_stop(struct cargo *cargo) REQUIRES(TRUNK_LOCK)
{
    cargo_end(cargo, PASSAGE_REVOKED);
    flow_tell(trunk_signals(cargo->trunk), SIGNAL_STOP, cargo->entry.number);
}

static void cargo_recall(struct cargo *cargo) REQUIRES(TRUNK_LOCK)
{
    struct trunk *trunk = cargo->trunk;
    if (cargo_is_moving(cargo)) flow_tell(trunk_signals(trunk), SIGNAL_RECALL, cargo->entry.number);
    cargo->doubt_ends = deadline_after(clock_now(), trunk->network->weir->settings.channel.peer_timeout);
    if (cargo->settled < cargo_extent(cargo)) cargo_end(cargo, PASSAGE_REVOKED);
}

void cargo_revoke(struct channel *channel, struct passage *passage)
{
    (void)channel;
    struct cargo *cargo = passage->state;
    trunk_lock(cargo->trunk);
    if (cargo->state == PASSAGE_OPEN && !cargo->doubt_ends) (passage->is_sender ? cargo_recall : cargo_stop)(cargo);
    trunk_unlock(cargo->trunk);
}

static void cargo_hear_take(struct cargo *cargo, const char *frame) REQUIRES(TRUNK_LOCK)
{
    struct take take = {signal_word(frame, 0), signal_word(frame, 1), signal_word(frame, 2), signal_word(frame, 3)};
    if (take.length > cargo->passage->length || take.from >= larger(take.length, 1)) {
        trunk_fault(cargo->trunk, "it asked for bytes outside a message");
    } else if (cargo->doubt_ends) {
        cargo_end(cargo, PASSAGE_REVOKED);
    } else {
        cargo->length = take.length;
        if (take.epoch & TAKE_BY_COPY) cargo->is_copied = true;
        cargo_begin_epoch(cargo, (uint32_t)take.epoch, take.from);
    }
}

static void trunk_hear_closed(struct trunk *trunk, uint64_t id) REQUIRES(TRUNK_LOCK)
{
    for (unsigned index = 0; index < trunk->strand_count; index++)
        if (trunk->strands[index]->facts.id == id) strand_fail(trunk->strands[index], STRAND_CLOSED_THERE);
    cargoes_take_again(trunk);
}

void cargo_hear(struct trunk *trunk, const char *frame)
{
    enum signal signal = (uint8_t)*frame;
    uint64_t id = signal_word(frame, 0);
    trunk_lock(trunk);
    struct cargo *cargo = signal == SIGNAL_CLOSED ? NULL : cargo_find(trunk, signal != SIGNAL_RECALL, id);
    if (signal == SIGNAL_CLOSED)
        trunk_hear_closed(trunk, id);
    else if (!cargo && signal == SIGNAL_TAKE)
        flow_tell(trunk_signals(trunk), SIGNAL_RECALL, id);
    else if (cargo && signal == SIGNAL_TAKE)
        cargo_hear_take(cargo, frame);
    else if (cargo && signal == SIGNAL_RECALL)
        cargo_stop(cargo);
    else if (cargo)
        cargo_end(cargo, signal == SIGNAL_GOT ? PASSAGE_DONE : PASSAGE_REVOKED);
    if (cargo) network_announce(trunk->network, doorbell_bit(cargo->passage->route.lane));
    trunk_unlock(trunk);
}

static enum passage_state cargo_move(struct cargo *cargo, size_t budget, size_t *moved) REQUIRES(TRUNK_LOCK)
{
    struct trunk *trunk = cargo->trunk;
    if (cargo->doubt_ends) {
        int64_t now = clock_now();
        if (now >= cargo->doubt_ends || now >= trunk->network->weir->close_deadline)
            trunk_fault(trunk, "it did not say in time whether it has a message that was canceled");
        return PASSAGE_POLLED;
    }
    if (!cargo->passage->is_sender) {
        if (trunk_signals(trunk)->departed < trunk->takes_end && !trunk_signals(trunk)->is_stalled)
            flow_push(trunk_signals(trunk));
        *moved += slices_receive(trunk, cargo, budget);
        return cargo->state;
    }
    if (!cargo_is_moving(cargo)) return PASSAGE_OPEN;
    *moved = slices_send(cargo, budget);
    return !*moved && cargo->reach < cargo_extent(cargo) ? PASSAGE_FULL : PASSAGE_OPEN;
}

enum passage_state cargo_advance(struct channel *channel, struct passage *passage, size_t budget, size_t *moved)
{
    (void)channel;
    struct cargo *cargo = passage->state;
    struct trunk *trunk = cargo->trunk;
    *moved = 0;
    trunk_lock(trunk);
    if (trunk->is_lost && cargo->state == PASSAGE_OPEN && cargo->doubt_ends) {
        passage->is_in_doubt = true;
        cargo_end(cargo, PASSAGE_REVOKED);
    }
    if (cargo->loans) *moved = loans_advance(cargo, budget);
    enum passage_state state = cargo->state == PASSAGE_OPEN ? cargo_move(cargo, budget, moved) : cargo->state;
    if (cargo->state != PASSAGE_OPEN && cargo->loans) state = PASSAGE_POLLED;
    trunk_unlock(trunk);
    return state;
}

void cargo_finish(struct channel *channel, struct passage *passage)
{
    (void)channel;
    struct cargo *cargo = passage->state;
    struct trunk *trunk = cargo->trunk;
    trunk_lock(trunk);
    table_remove(&trunk->cargoes, &cargo->entry);
    trunk_unlock(trunk);
    free(cargo);
    trunk_release(trunk);
}
