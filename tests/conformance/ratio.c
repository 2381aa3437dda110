/* While a high and a low lane both have large messages queued, delivered bytes follow high:low, whoever moves them.
 *
 * The receiver watches its buffer fill, and counts only what lands between two looks at which both lanes had plenty
 * left. So a slow or interrupted test needs more bouts, but comes to the same figure. */
#include "conformance/groups.h"

enum mover { PROGRESS_THREADS, WAITERS_ON_HIGH, WAITERS_ON_LOW, WAITERS_ON_A_THIRD_LANE };
enum { HIGH, LOW, LANES };
enum { MESSAGES = SANITIZED ? 30 : 60, BOARD_HAS_ENOUGH = 0 };

#define MESSAGE_SIZE MIB
#define ENOUGH (SANITIZED || is_emulated ? 100 * MIB : 400 * MIB)
#define TOLERANCE 0.15

/* One for each round. Each sum divides MESSAGES. */
static const struct ratio {
    unsigned shares[LANES];
    const char *settings;
} ratios[] = {
    {{4, 1}, "WEIR_POLL_RATIO=8:4:1"},
    {{1, 1}, "WEIR_POLL_RATIO=1:1:1"},
    {{1, 2},
     "WEIR_POLL_RATIO=1:9:1 WEIR_SELF_POLL_RATIO=8:3:6 WEIR_SM_POLL_RATIO=8:3:6 "
     "WEIR_IB_POLL_RATIO=8:3:6 WEIR_TCP_POLL_RATIO=8:3:6"},
};

struct contest {
    struct role *role;
    weir_lane_t *lanes[LANES];
    size_t counts[LANES]; /* In the ratio, so that both queues last. The high lane's messages come first below. */
    struct window window; /* The sender's holds one message. */
    weir_request_t requests[MESSAGES];
    size_t delivered[LANES];
};

struct look {
    size_t filled[LANES];
};

static struct look glance(const struct contest *contest)
{
    size_t border = contest->counts[HIGH] * MESSAGE_SIZE;

    return (struct look){{window_filled(&contest->window, 0, border),
                          window_filled(&contest->window, border, contest->window.size - border)}};
}

static size_t total_of(struct look look)
{
    return look.filled[HIGH] + look.filled[LOW];
}

/* A glance that was interrupted would pair an old figure with a new one, so it counts only if the next is close. */
static struct look take_look(const struct contest *contest)
{
    struct look look = glance(contest), next;

    while (next = glance(contest), total_of(next) - total_of(look) > MESSAGE_SIZE / 4) look = next;
    return look;
}

static bool both_have_plenty_left(const struct contest *contest, struct look look)
{
    for (int lane = 0; lane < LANES; lane++)
        if (look.filled[lane] > contest->counts[lane] * MESSAGE_SIZE * 5 / 6) return false;
    return true;
}

static void watch_bout(struct contest *contest, struct look first)
{
    struct look last = first, look;

    for (int64_t start = now(); both_have_plenty_left(contest, look = take_look(contest)); last = look) {
        CHECK_THAT(now() - start < PATIENCE, "the transfers stopped");
        /* Over a network the first match is known to the sender before the rest, and that message goes alone. */
        if (!first.filled[HIGH] || !first.filled[LOW]) first = look;
        sleep_for(200 * MICROSECOND);
    }
    /* Over a short stretch, whose turn it was would outweigh the ratio. */
    if (total_of(last) - total_of(first) < contest->window.size / 3) return;
    for (int lane = 0; lane < LANES; lane++) contest->delivered[lane] += last.filled[lane] - first.filled[lane];
}

/* The lanes take turns, so that neither gets a start. */
static void post_all(struct contest *contest)
{
    int peer = contest->role->peer;

    for (size_t turn = 0; turn < 2 * MESSAGES; turn++) {
        size_t lane = turn % 2, index = turn / 2 + (lane == LOW ? contest->counts[HIGH] : 0);

        if (turn / 2 >= contest->counts[lane]) continue;
        weir_request_t *request = &contest->requests[index];
        if (contest->role->index == SENDER)
            CHECK_OK(weir_isend(contest->lanes[lane], peer, 1, contest->window.buffer, MESSAGE_SIZE, request));
        else
            CHECK_OK(weir_irecv(contest->lanes[lane], peer, 1, contest->window.buffer + index * MESSAGE_SIZE,
                                MESSAGE_SIZE, request));
    }
}

static void run_bout(struct contest *contest)
{
    struct role *role = contest->role;
    enum mover mover = role->variant;
    struct operation *idle = start_receive(role_lane(role, LANES, WEIR_PRIORITY_HIGH), role->peer, 1, 0);
    weir_request_t *awaited = mover == WAITERS_ON_HIGH  ? &contest->requests[contest->counts[HIGH] - 1]
                              : mover == WAITERS_ON_LOW ? &contest->requests[MESSAGES - 1]
                                                        : &idle->request;
    struct waiter waiter;

    if (role->index == SENDER) post_all(contest);
    for (int lane = 0; lane < LANES; lane++) pass_marker(role, contest->lanes[lane]);
    meet_quietly(role);
    if (role->index == RECEIVER) post_all(contest);
    struct look first = role->index == RECEIVER ? take_look(contest) : (struct look){0};
    if (mover != PROGRESS_THREADS) {
        meet_quietly(role);
        waiter_start_waiting(&waiter, awaited);
    }
    if (role->index == RECEIVER) {
        watch_bout(contest, first);
        role->board[BOARD_HAS_ENOUGH] = contest->delivered[HIGH] + contest->delivered[LOW] >= ENOUGH;
    }
    meet_quietly(role);

    CHECK_OK(weir_wait_all(contest->requests, MESSAGES, PATIENCE));
    CHECK_OK(weir_cancel(&idle->request));
    if (mover != PROGRESS_THREADS) CHECK_EITHER(waiter_join(&waiter), WEIR_OK, WEIR_ERR_CANCELED);
    finish_with(idle, WEIR_ERR_CANCELED);
    if (role->index == RECEIVER) window_clear(&contest->window);
}

static void bytes_follow_the_ratio(struct role *role)
{
    const struct ratio *ratio = &ratios[role->round];
    struct contest contest = {.role = role};

    CHECK_OK(role_open(role, ratio->settings));
    for (unsigned lane = 0; lane < LANES; lane++) {
        contest.lanes[lane] = role_lane(role, lane, lane == HIGH ? WEIR_PRIORITY_HIGH : WEIR_PRIORITY_LOW);
        contest.counts[lane] = MESSAGES * ratio->shares[lane] / (ratio->shares[HIGH] + ratio->shares[LOW]);
    }
    contest.window = window_open(role->index == SENDER ? MESSAGE_SIZE : MESSAGES * MESSAGE_SIZE);
    if (role->index == SENDER) memset(contest.window.buffer, 1, MESSAGE_SIZE);

    for (int64_t start = now(); !role->board[BOARD_HAS_ENOUGH]; run_bout(&contest))
        CHECK_THAT(now() - start < PATIENCE, "one lane always ran dry before the other had had its share");
    window_close(&contest.window);
    if (role->index == SENDER) return;

    double wanted = (double)ratio->shares[HIGH] / ratio->shares[LOW];
    double found = (double)contest.delivered[HIGH] / (double)contest.delivered[LOW];
    fprintf(stderr, "High to low: %.2f for %.2f.\n", found, wanted);
    CHECK(found >= wanted * (1 - TOLERANCE) && found <= wanted * (1 + TOLERANCE));
}

#define MOVED_BY(mover, threads)                                                               \
    bytes_follow_the_ratio, .variant = (mover), .settings = "WEIR_PROGRESS_THREADS=" #threads, \
                            .rounds = COUNT_OF(ratios), .starts_closed = true

const struct scenario ratio_scenarios[] = {
    {"holds_under_progress_threads", MOVED_BY(PROGRESS_THREADS, 1)},
    {"holds_under_waiters_on_the_high_lane", MOVED_BY(WAITERS_ON_HIGH, 0)},
    {"holds_under_waiters_on_the_low_lane", MOVED_BY(WAITERS_ON_LOW, 0)},
    {"holds_under_waiters_on_a_third_lane", MOVED_BY(WAITERS_ON_A_THIRD_LANE, 0)},
    {"holds_under_waiters_and_progress_threads_together", MOVED_BY(WAITERS_ON_LOW, 1)},
    {0},
};
