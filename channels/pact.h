/* The word by which the two ends of a passage agree whether it was done or revoked.
 *
 * Until a receiver accepts, it holds the offer's generation, so that a stale ticket matches nothing. Afterwards it
 * counts the bytes that have yet to land. */
#pragma once

#include "channels/channel.h"

enum { PACT_ACCEPTED = 1, PACT_REVOKED = 2, PACT_RECEIVER_LEFT = 4, PACT_FLAG_BITS = 3 };

struct pact {
    _Atomic uint64_t word;
};

static inline bool pact_word_is_done(uint64_t word)
{
    return (word & ~(uint64_t)PACT_RECEIVER_LEFT) == PACT_ACCEPTED;
}

static inline void pact_offer(struct pact *pact, uint64_t generation)
{
    /* release: where the buffer is; see pact_accept */
    atomic_store_explicit(&pact->word, generation << PACT_FLAG_BITS, memory_order_release);
}

static inline bool pact_accept(struct pact *pact, uint64_t generation, uint64_t length)
{
    uint64_t offered = generation << PACT_FLAG_BITS;
    return atomic_compare_exchange_strong(&pact->word, &offered, length << PACT_FLAG_BITS | PACT_ACCEPTED);
}

static inline void pact_decline(struct pact *pact, uint64_t generation)
{
    uint64_t offered = generation << PACT_FLAG_BITS;
    atomic_compare_exchange_strong(&pact->word, &offered, PACT_REVOKED);
}

/* Counts bytes that have landed, unless it is revoked. True if they were the last. */
static inline bool pact_settle(struct pact *pact, uint64_t bytes)
{
    uint64_t word = atomic_load(&pact->word), after;
    do {
        if (word & PACT_REVOKED) return false;
        after = word - (bytes << PACT_FLAG_BITS);
    } while (!atomic_compare_exchange_weak(&pact->word, &word, after));
    return pact_word_is_done(after);
}

/* Unless it is done. */
static inline void pact_revoke(struct pact *pact)
{
    uint64_t word = atomic_load(&pact->word);
    while (!pact_word_is_done(word) && !atomic_compare_exchange_weak(&pact->word, &word, word | PACT_REVOKED)) {
    }
}

/* PASSAGE_OPEN, PASSAGE_DONE or PASSAGE_REVOKED. */
static inline enum passage_state pact_state(const struct pact *pact)
{
    uint64_t word = atomic_load(&pact->word);
    if (word & PACT_REVOKED) return PASSAGE_REVOKED;
    return pact_word_is_done(word) ? PASSAGE_DONE : PASSAGE_OPEN;
}

/* The receiver's last touch. */
static inline void pact_leave(struct pact *pact)
{
    atomic_fetch_or(&pact->word, PACT_RECEIVER_LEFT);
}

/* While true, the sender must not offer it again. */
static inline bool pact_has_receiver(const struct pact *pact)
{
    return (atomic_load(&pact->word) & (PACT_ACCEPTED | PACT_RECEIVER_LEFT)) == PACT_ACCEPTED;
}
