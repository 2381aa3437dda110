/* Lending slices, fetching them, and taking them back. */
#include "runtime/trunk/loans.h"

#include "runtime/trunk/flow.h"
#include "runtime/trunk/network.h"

/* How long a sender that is done waits to be repaid. Then it unpins, and a fetch that still comes fails the path. */
#define LOAN_GRACE (250 * MILLISECOND)

static const struct bypass_ops *loan_ops(const struct strand *strand)
{
    return strand->network->bypass->ops;
}

static void loan_let_go(const struct strand *strand, struct loan *loan) REQUIRES(TRUNK_LOCK)
{
    if (loan->pin) loan_ops(strand)->unpin(loan->pin);
    if (loan->cargo) loan->cargo->loans--;
    loan->pin = NULL;
    loan->cargo = NULL;
}

/* NULL unless it is open and takes loans. */
static struct strand *strand_with_loans(const struct trunk *trunk, uint64_t id) REQUIRES(TRUNK_LOCK)
{
    for (unsigned index = 0; index < trunk->strand_count; index++)
        if (trunk->strands[index]->loans && trunk->strands[index]->facts.id == id) return trunk->strands[index];
    return NULL;
}

void loans_void(struct strand *strand)
{
    for (unsigned place = 0; strand->loans && place < LOANS_MAX; place++) {
        loan_let_go(strand, &strand->loans->lent[place]);
        loan_let_go(strand, &strand->loans->borrowed[place]);
    }
    free(strand->loans);
    strand->loans = NULL;
}

/* ---- The sender ---- */

bool loans_suit(const struct strand *strand, const struct cargo *cargo)
{
    return strand->facts.loan_max && !cargo->is_copied && cargo->length &&
           cargo->length >= strand->network->weir->settings.channel.ib.rdma_min;
}

static unsigned loans_free_place(const struct strand *strand) REQUIRES(TRUNK_LOCK)
{
    unsigned place = 0;
    while (place < LOANS_MAX && strand->loans->lent[place].is_open) place++;
    return place;
}

bool loans_have_room(const struct strand *strand)
{
    return loans_free_place(strand) < LOANS_MAX;
}

bool loans_lend(struct strand *strand, struct cargo *cargo, size_t size)
{
    struct pin_address lent;
    struct pin *pin = loan_ops(strand)->pin(strand->path, cargo->passage->buffer + cargo->reach, size, &lent);
    cargo->is_copied = !pin;
    if (!pin) return false;
    unsigned place = loans_free_place(strand);
    strand->loans->lent[place] = (struct loan){.is_open = true, .cargo = cargo, .pin = pin};
    cargo->loans++;
    cargo->settled += size;
    duct_count(&strand->ducts[PIPE_BULK], size);
    uint64_t words[] = {strand->facts.id, place, cargo->entry.number, cargo->epoch,
                        cargo->reach,     size,  lent.address,        lent.key};
    flow_tell_words(trunk_signals(cargo->trunk), SIGNAL_LEND, words, count_of(words));
    return true;
}

static void loans_hear_repay(struct trunk *trunk, const char *frame) REQUIRES(TRUNK_LOCK)
{
    struct strand *strand = strand_with_loans(trunk, signal_word(frame, 0));
    uint64_t place = signal_word(frame, 1);
    if (!strand || place >= LOANS_MAX) return;
    loan_let_go(strand, &strand->loans->lent[place]);
    strand->loans->lent[place].is_open = false;
}

static void loan_call_in(struct strand *strand, struct loan *loan) REQUIRES(TRUNK_LOCK)
{
    struct cargo *cargo = loan->cargo;
    if (cargo->state == PASSAGE_OPEN) return;
    int64_t now = clock_now();
    if (!cargo->grace_ends) cargo->grace_ends = now + LOAN_GRACE;
    if (now >= cargo->grace_ends) loan_let_go(strand, loan);
}

/* ---- The receiver ---- */

static void loan_repay(struct trunk *trunk, uint64_t path, uint64_t place)
{
    flow_tell_words(trunk_signals(trunk), SIGNAL_REPAY, (uint64_t[]){path, place}, 2);
}

static void loans_hear_lend(struct trunk *trunk, const char *frame) REQUIRES(TRUNK_LOCK)
{
    struct lend lend = {signal_word(frame, 0), signal_word(frame, 1), signal_word(frame, 2), signal_word(frame, 3),
                        signal_word(frame, 4), signal_word(frame, 5), signal_word(frame, 6), signal_word(frame, 7)};
    struct strand *strand = strand_with_loans(trunk, lend.path);
    struct cargo *cargo = cargo_find(trunk, false, lend.id);
    if (cargo && cargo->epoch != lend.epoch) cargo = NULL;
    if (!cargo || !strand) {
        loan_repay(trunk, lend.path, lend.place);
        if (cargo) cargo_take_again(cargo); /* The path is not yet up at this end. */
    } else if (lend.place >= LOANS_MAX || strand->loans->borrowed[lend.place].is_open || !lend.size ||
               lend.offset > cargo->length || lend.size > cargo->length - lend.offset) {
        trunk_fault(trunk, "it lent a slice that makes no sense");
    } else {
        strand->loans->borrowed[lend.place] = (struct loan){.is_open = true,
                                                            .cargo = cargo,
                                                            .offset = lend.offset,
                                                            .size = lend.size,
                                                            .epoch = cargo->epoch,
                                                            .from = {lend.address, lend.key}};
        cargo->loans++;
    }
}

void loans_read_mail(struct trunk *trunk)
{
    for (node_t *node = pending_take_all(&trunk->loan_mail); node; node = letter_free(node))
        ((uint8_t)*letter_frame(node) == SIGNAL_LEND ? loans_hear_lend : loans_hear_repay)(trunk, letter_frame(node));
}

static bool loan_is_wanted(const struct loan *loan)
{
    return loan->cargo->state == PASSAGE_OPEN && loan->cargo->epoch == loan->epoch;
}

/* Memory that cannot be pinned gets its bytes by copy, in a new epoch. */
static void loan_fetch(struct strand *strand, struct loan *loan) REQUIRES(TRUNK_LOCK)
{
    struct cargo *cargo = loan->cargo;
    if (!loan->pin && loan->size <= strand->facts.loan_max)
        loan->pin = loan_ops(strand)->pin(strand->path, cargo->passage->buffer + loan->offset, loan->size, NULL);
    if (loan->pin) {
        loan->fetch = loan_ops(strand)->fetch(strand->path, loan->pin, loan->from);
    } else {
        cargo->is_copied = true;
        cargo_take_again(cargo);
    }
}

static size_t loan_borrow(struct strand *strand, unsigned place, bool may_begin) REQUIRES(TRUNK_LOCK)
{
    struct loan *loan = &strand->loans->borrowed[place];
    if (!loan->fetch && may_begin && loan_is_wanted(loan) && strand_works(strand)) {
        loan_fetch(strand, loan);
        if (loan->fetch) return loan->size;
    }
    bool is_wanted = loan_is_wanted(loan);
    if (loan->fetch ? loan->fetch > loan_ops(strand)->fetched(strand->path) : is_wanted) return 0;
    struct cargo *cargo = loan->cargo;
    loan_let_go(strand, loan);
    loan->is_open = false;
    loan_repay(strand->trunk, strand->facts.id, place);
    if (is_wanted) slice_land(cargo, loan->offset, loan->size);
    return 0;
}

size_t loans_advance(struct cargo *cargo, size_t budget)
{
    const struct trunk *trunk = cargo->trunk;
    size_t moved = 0;
    for (unsigned index = 0; index < trunk->strand_count && cargo->loans; index++) {
        struct strand *strand = trunk->strands[index];
        for (unsigned place = 0; strand->loans && place < LOANS_MAX; place++) {
            if (strand->loans->lent[place].cargo == cargo) loan_call_in(strand, &strand->loans->lent[place]);
            if (strand->loans->borrowed[place].cargo == cargo) moved += loan_borrow(strand, place, moved < budget);
        }
    }
    return moved;
}
