/* Several runtimes in one process find their own partners and keep apart. */
#include "conformance/groups.h"

enum { RUNTIMES = 3 };

struct opening {
    const struct role *role;
    char settings[32];
    weir_t *weir;
};

static weir_status_t open_one(void *argument)
{
    struct opening *opening = argument;

    return role_open_another(opening->role, opening->settings, &opening->weir);
}

static weir_lane_t *first_lane(weir_t *weir)
{
    weir_lane_t *lane;

    CHECK_OK(weir_lane_open(weir, 0, WEIR_PRIORITY_HIGH, &lane));
    return lane;
}

/* Every runtime carries the same lane and tag, with its own bytes. They close one by one while the rest go on. */
static void check_apart_and_close(const struct role *role, struct opening openings[RUNTIMES])
{
    struct operation *sends[RUNTIMES][2];

    for (int first = 0; first < RUNTIMES; first++) {
        for (int i = first; i < RUNTIMES; i++) {
            sends[i][0] = start_send(first_lane(openings[i].weir), role->peer, 1, SMALL, mix(first, i));
            sends[i][1] = start_send(first_lane(openings[i].weir), role->peer, 1, LARGE, mix(first, i));
        }
        for (int i = RUNTIMES - 1; i >= first; i--) {
            receive_pattern(first_lane(openings[i].weir), role->peer, 1, SMALL, mix(first, i));
            receive_pattern(first_lane(openings[i].weir), role->peer, 1, LARGE, mix(first, i));
            finish_send(sends[i][0]);
            finish_send(sends[i][1]);
        }
        meet(role);
        CHECK_OK(weir_close(openings[first].weir, PATIENCE));
    }
}

static void named_runtimes_pair_by_name_in_any_order(struct role *role)
{
    struct opening openings[RUNTIMES];
    struct waiter openers[RUNTIMES];

    for (int turn = 0; turn < RUNTIMES; turn++) {
        int i = role->index == 0 ? turn : RUNTIMES - 1 - turn;

        openings[i] = (struct opening){.role = role};
        snprintf(openings[i].settings, sizeof openings[i].settings, "WEIR_NAME=library/%d", i);
        waiter_start(&openers[i], open_one, &openings[i]);
    }
    for (int i = 0; i < RUNTIMES; i++) CHECK_OK(waiter_join(&openers[i]));
    check_apart_and_close(role, openings);
}

/* Twice, so that the order also holds after a close. */
static void unnamed_runtimes_pair_in_the_order_opened(struct role *role)
{
    struct opening openings[RUNTIMES];

    if (role->layout == LAYOUT_RUNTIMES) skip_because("ranks in one process have no order of their own");
    for (int pass = 0; pass < 2; pass++) {
        for (int i = 0; i < RUNTIMES; i++) {
            openings[i] = (struct opening){.role = role};
            CHECK_OK(open_one(&openings[i]));
        }
        check_apart_and_close(role, openings);
    }
}

static void a_name_may_be_used_again_after_its_close(struct role *role)
{
    for (int life = 0; life < 4; life++) {
        CHECK_OK(role_open(role, "WEIR_NAME=again"));
        exchange(role_lane(role, 0, WEIR_PRIORITY_HIGH), role->peer, life, LARGE);
        CHECK_OK(role_close(role, PATIENCE));
    }
}

static weir_status_t wait_for_each_runtime(void *requests)
{
    return weir_wait_all(requests, RUNTIMES, WEIR_FOREVER);
}

static void runtimes_close_in_any_order_under_one_wait(struct role *role)
{
    struct opening openings[RUNTIMES];
    weir_request_t requests[RUNTIMES];
    struct waiter waiter;

    for (int i = 0; i < RUNTIMES; i++) {
        openings[i] = (struct opening){.role = role};
        snprintf(openings[i].settings, sizeof openings[i].settings, "WEIR_NAME=library/%d", i);
        CHECK_OK(open_one(&openings[i]));
        CHECK_OK(weir_irecv(first_lane(openings[i].weir), WEIR_ANY_PEER, 1, NULL, 0, &requests[i]));
    }
    waiter_start(&waiter, wait_for_each_runtime, requests);
    waiter_await_sleep(&waiter);
    for (int i = 1; i <= RUNTIMES; i++) CHECK_OK(weir_close(openings[i % RUNTIMES].weir, PATIENCE));
    CHECK_STATUS(waiter_join(&waiter), WEIR_ERR_CANCELED);
}

const struct scenario runtime_scenarios[] = {
    {SCENARIO(named_runtimes_pair_by_name_in_any_order), .starts_closed = true},
    {SCENARIO(unnamed_runtimes_pair_in_the_order_opened), .starts_closed = true},
    {SCENARIO(a_name_may_be_used_again_after_its_close), .starts_closed = true},
    {SCENARIO(runtimes_close_in_any_order_under_one_wait), .starts_closed = true},
    {0},
};
