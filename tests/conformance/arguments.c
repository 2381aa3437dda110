/* A bad argument is refused with a reason, and harms nothing. */
#include "conformance/groups.h"

#include <limits.h>

#define CHECK_REFUSED(call) (CHECK_STATUS(call, WEIR_ERR_INVALID), CHECK(*weir_last_error()))

struct call {
    weir_lane_t *lane;
    int peer;
    uint64_t tag;
    void *data;
    size_t size;
};

static void check_request_holds_the_refusal(weir_request_t *request)
{
    CHECK_STATUS(weir_wait(request, WEIR_FOREVER, NULL), WEIR_ERR_INVALID);
    CHECK_OK(weir_cancel(request));
    CHECK_STATUS(weir_wait_all(request, 1, 0), WEIR_ERR_INVALID);
}

/* The wildcard receive would take anything that a refused send had let out. */
static void bad_sends_are_refused_and_send_nothing(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    char byte = 0;
    const struct call calls[] = {
        {NULL, role->peer, 1, &byte, 1},
        {lane, WEIR_ANY_PEER, 1, &byte, 1},
        {lane, INT_MIN, 1, &byte, 1},
        {lane, weir_size(role->weir), 1, &byte, 1},
        {lane, role->peer, WEIR_ANY_TAG, &byte, 1},
        {lane, role->peer, 1, NULL, 1},
        {lane, role->peer, 1, &byte, WEIR_MAX_LENGTH + 1},
        {lane, role->peer, 1, &byte, SIZE_MAX},
    };

    if (role->index == RECEIVER) {
        finish_receive(start_receive(lane, WEIR_ANY_PEER, WEIR_ANY_TAG, SMALL), role->peer, 2, SMALL, 2);
        return;
    }
    for (const struct call *call = calls; call < calls + COUNT_OF(calls); call++) {
        weir_request_t request;

        guard_fill(&request, sizeof request);
        CHECK_REFUSED(weir_send(call->lane, call->peer, call->tag, call->data, call->size));
        CHECK_REFUSED(weir_isend(call->lane, call->peer, call->tag, call->data, call->size, &request));
        check_request_holds_the_refusal(&request);
    }
    CHECK_REFUSED(weir_isend(lane, role->peer, 1, &byte, 1, NULL));
    send_pattern(lane, role->peer, 2, SMALL, 2);
}

static void bad_receives_are_refused_and_take_nothing(struct role *role)
{
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    char byte = 0;
    const struct call calls[] = {
        {NULL, role->peer, 1, &byte, 1}, {lane, -2, 1, &byte, 1},        {lane, weir_size(role->weir), 1, &byte, 1},
        {lane, INT_MAX, 1, &byte, 1},    {lane, role->peer, 1, NULL, 1},
    };

    if (role->index == SENDER) send_pattern(lane, role->peer, 1, SMALL, 1);
    pass_marker(role, lane);
    if (role->index == SENDER) return;
    for (const struct call *call = calls; call < calls + COUNT_OF(calls); call++) {
        weir_request_t request;

        guard_fill(&request, sizeof request);
        CHECK_REFUSED(weir_recv(call->lane, call->peer, call->tag, call->data, call->size, NULL));
        CHECK_REFUSED(weir_irecv(call->lane, call->peer, call->tag, call->data, call->size, &request));
        check_request_holds_the_refusal(&request);
    }
    CHECK_REFUSED(weir_irecv(lane, role->peer, 1, &byte, 1, NULL));
    receive_pattern(lane, role->peer, 1, SMALL, 1);
}

static void other_calls_refuse_what_is_missing_or_out_of_range(struct role *role)
{
    weir_lane_t *lane;

    CHECK_REFUSED(weir_lane_open(role->weir, WEIR_MAX_LANE + 1, WEIR_PRIORITY_HIGH, &lane));
    CHECK_CONTAINS(weir_last_error(), "65535");
    CHECK_REFUSED(weir_lane_open(role->weir, 0, (weir_priority_t)2, &lane));
    CHECK_CONTAINS(weir_last_error(), "priority");
    CHECK_REFUSED(weir_lane_open(role->weir, 0, WEIR_PRIORITY_HIGH, NULL));
    CHECK_REFUSED(weir_lane_open(NULL, 0, WEIR_PRIORITY_HIGH, &lane));
    CHECK_REFUSED(weir_open(NULL, NULL));
    CHECK_REFUSED(weir_close(NULL, 0));
    CHECK_REFUSED(weir_progress(NULL, 0));
    CHECK_REFUSED(weir_wait(NULL, 0, NULL));
    CHECK_REFUSED(weir_wait_all(NULL, 1, 0));
    CHECK_REFUSED(weir_cancel(NULL));
    CHECK_REFUSED(weir_peer_status(NULL, 0, NULL, 0));
    CHECK_REFUSED(weir_peer_status(role->weir, WEIR_ANY_PEER, NULL, 0));
    CHECK_REFUSED(weir_peer_status(role->weir, weir_size(role->weir), NULL, 0));
    exchange(role_lane(role, 0, WEIR_PRIORITY_HIGH), role->peer, 1, SMALL);
}

static void each_thread_has_its_own_last_error(struct role *role)
{
    weir_lane_t *lane;

    CHECK_REFUSED(weir_lane_open(role->weir, 70000 + role->index, WEIR_PRIORITY_HIGH, &lane));
    meet_quietly(role);
    CHECK_CONTAINS(weir_last_error(), role->index ? "70001" : "70000");
}

static void every_status_has_its_own_phrase(struct role *role)
{
    (void)role;
    /* The last is no status, and must not pass for one. */
    for (int status = WEIR_OK; status <= WEIR_ERR_UNREACHABLE + 1; status++) {
        CHECK(*weir_strerror(status));
        for (int other = WEIR_OK; other < status; other++)
            CHECK(strcmp(weir_strerror(status), weir_strerror(other)) != 0);
    }
}

const struct scenario argument_scenarios[] = {
    {SCENARIO(bad_sends_are_refused_and_send_nothing)},
    {SCENARIO(bad_receives_are_refused_and_take_nothing)},
    {SCENARIO(other_calls_refuse_what_is_missing_or_out_of_range)},
    {SCENARIO(each_thread_has_its_own_last_error), .layout = LAYOUT_THREADS},
    {SCENARIO(every_status_has_its_own_phrase), .roles = 1, .layout = LAYOUT_THREADS, .starts_closed = true},
    {0},
};
