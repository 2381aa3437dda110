/* How the two ends of a large message divide it. The sender claims pages from the front and the receiver from the
 * back, so each goes at its own pace, either can finish alone, and a reused buffer's pages stay in one core's cache. */
#pragma once

#include "channels/sm/attach.h"

/* Below this, a system call's own cost outweighs sharing the work. */
enum { SLICE_PAGES_MIN = 8 };

struct slice {
    uint32_t page, pages;
};

static inline void slices_open(struct slot *slot, size_t length)
{
    atomic_store_explicit(&slot->length, length, memory_order_relaxed);
    /* release: the length and the receiver's buffer; see slice_claim */
    atomic_store_explicit(&slot->unclaimed, round_up(length, SM_PAGE) / SM_PAGE, memory_order_release);
}

static inline bool slices_remain(const struct slot *slot)
{
    uint64_t unclaimed = atomic_load_explicit(&slot->unclaimed, memory_order_relaxed);
    return (uint32_t)(unclaimed >> 32) < (uint32_t)unclaimed;
}

/* False if none is left. A lone message is claimed in shrinking slices, so that both ends finish together. */
static inline bool slice_claim(const struct passage *passage, size_t budget, struct slice *slice)
{
    struct slot *slot = passage->state;
    uint64_t unclaimed = atomic_load_explicit(&slot->unclaimed, memory_order_acquire), after;
    do {
        uint32_t front = (uint32_t)(unclaimed >> 32), back = (uint32_t)unclaimed;
        if (front >= back) return false;
        uint64_t left = back - front, fair = passage->is_crowded ? left : larger(left / 2, SLICE_PAGES_MIN);
        slice->pages = (uint32_t)smaller(smaller(left, fair), larger(budget / SM_PAGE, 1));
        slice->page = passage->is_sender ? front : back - slice->pages;
        after = passage->is_sender ? unclaimed + ((uint64_t)slice->pages << 32) : unclaimed - slice->pages;
    } while (!atomic_compare_exchange_weak(&slot->unclaimed, &unclaimed, after));
    return true;
}

/* Gives back this end's latest claim. */
static inline void slice_unclaim(const struct passage *passage, struct slice slice)
{
    struct slot *slot = passage->state;
    if (passage->is_sender)
        atomic_fetch_sub(&slot->unclaimed, (uint64_t)slice.pages << 32);
    else
        atomic_fetch_add(&slot->unclaimed, slice.pages);
}

static inline size_t slice_offset(struct slice slice)
{
    return (size_t)slice.page * SM_PAGE;
}

/* Never beyond our own buffer, whatever the peer has written in the slot. */
static inline size_t slice_size(const struct passage *passage, struct slice slice)
{
    const struct slot *slot = passage->state;
    size_t length = smaller(passage->length, atomic_load_explicit(&slot->length, memory_order_relaxed));
    return smaller((size_t)slice.pages * SM_PAGE, length - smaller(length, slice_offset(slice)));
}
