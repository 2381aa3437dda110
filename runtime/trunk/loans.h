/* Loans: slices that are not copied. The sender pins one and says LEND; the receiver's device fetches it, and the
 * receiver says REPAY. A strand has a few places for them each way, so one is pinned while others move.
 *
 * A cargo is not over while it has a loan. The receiver decides how it ends, so GOT follows the data on every path.
 */
#pragma once

#include "channels/bypass.h"
#include "runtime/trunk/cargo.h"

enum { LOANS_MAX = 4 };

struct loan {
    bool is_open;        /* Until it is repaid. */
    struct cargo *cargo; /* NULL once a sender has taken its memory back. */
    struct pin *pin;

    /* The receiver's. */
    uint64_t offset, size;
    uint32_t epoch;
    struct pin_address from;
    uint64_t fetch; /* 0 until it is begun. */
};

struct loans {
    struct loan lent[LOANS_MAX], borrowed[LOANS_MAX];
};

/* Whether this cargo's slices go as loans there. */
bool loans_suit(const struct strand *strand, const struct cargo *cargo);
bool loans_have_room(const struct strand *strand) REQUIRES(TRUNK_LOCK);
/* The next `size` bytes. False if they cannot be pinned; the rest of the cargo is then copied. */
bool loans_lend(struct strand *strand, struct cargo *cargo, size_t size) REQUIRES(TRUNK_LOCK);
void loans_read_mail(struct trunk *trunk) REQUIRES(TRUNK_LOCK);
/* Begins fetches, and ends the loans that are finished or no longer wanted. Gives the bytes to charge for. */
size_t loans_advance(struct cargo *cargo, size_t budget) REQUIRES(TRUNK_LOCK);
/* Its path is about to close. */
void loans_void(struct strand *strand) REQUIRES(TRUNK_LOCK);
