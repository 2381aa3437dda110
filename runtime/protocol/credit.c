/* The receiver's side of flow control. */
#include "runtime/protocol/credit.h"

enum { CREDIT_WINDOW_MAX = 1024 * 1024 };

_Static_assert(FRAGMENT_SIZE + FRAME_SIZE_MAX < CREDIT_FLOOR / 2, "a sender that cannot pay is due for a top-up");

/* Brings the lease as near as the limit allows to what `exposure` bytes need. */
static void lease_adjust(struct weir *weir, struct account *account, int64_t exposure)
{
    int64_t change = (exposure > CREDIT_FLOOR ? exposure - CREDIT_FLOOR : 0) - account->lease;
    int64_t unleased = atomic_load_explicit(&weir->unleased, memory_order_relaxed);
    do {
        if (change > unleased) change = unleased;
    } while (change && !atomic_compare_exchange_weak(&weir->unleased, &unleased, unleased - change));
    account->lease += change;
}

void credit_shrink_lease(struct weir_lane *lane, struct stream *stream)
{
    lease_adjust(lane->weir, &stream->account, stream->account.held + stream->account.window);
}

/* A busy stream gets a wider window, but windows that may stand idle take only the first half of the limit. */
static void window_widen(const struct weir *weir, struct account *account)
{
    if (account->window == CREDIT_WINDOW_MAX) return;
    int64_t unleased = atomic_load_explicit(&weir->unleased, memory_order_relaxed);
    if (2 * (unleased - account->window) > (int64_t)weir->settings.unexpected_limit) account->window *= 2;
}

void credit_top_up(struct weir_lane *lane, struct stream *stream)
{
    struct account *account = &stream->account;
    if (stream->is_lost) return;
    if (account->granted < 0) peer_fault(lane->weir, stream->peer, "it sent more than its credit allowed");
    window_widen(lane->weir, account);
    lease_adjust(lane->weir, account, account->held + account->window);

    int64_t room = CREDIT_FLOOR + account->lease - account->held;
    bool is_last = 2 * room < account->window;
    if (is_last && account->has_said_last) return;
    int64_t grant = room > account->granted ? room - account->granted : 0;
    account->granted += grant;
    account->has_said_last = is_last;
    stream_reply(lane, stream, is_last ? LABEL_LAST_CREDIT : LABEL_CREDIT, (uint64_t)grant);
}
