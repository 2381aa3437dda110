/* Hosts that vanish, and processes on another host that are killed or paused. */
#include "hosts/groups.h"

enum activity { IDLE, MID_TRANSFER, WITH_A_CHILD };
enum { LINKS = 2, TRANSFER_SIZE = 16 * MIB, TAG_OF_TRANSFER = 1, TAG_NEVER_SENT = 2 };

struct transfers {
    struct operation *send, *receive;
};

/* Returns with a message part of the way across in each direction, on links that crawl. */
static struct transfers start_transfers(const struct role *role, weir_lane_t *lane)
{
    for (int link = 0; link < LINKS && role->index == 0; link++) link_limit(link, CRAWL_MEGABITS);
    meet(role);
    struct transfers transfers = {start_send(lane, role->peer, TAG_OF_TRANSFER, TRANSFER_SIZE, 1),
                                  start_receive(lane, role->peer, TAG_OF_TRANSFER, TRANSFER_SIZE)};
    for (int link = 0; link < LINKS; link++) AWAIT(link_bytes_sent(link) > 64 * KIB);
    meet(role);
    return transfers;
}

/* What is pending ends by the limit, and the loss is then told in every way. */
static void expect_loss(struct role *role, weir_lane_t *lane, struct transfers transfers, int64_t start, int64_t limit)
{
    weir_event_t event;

    if (transfers.send) finish_with(transfers.send, WEIR_ERR_PEER_LOST);
    finish_with(transfers.receive, WEIR_ERR_PEER_LOST);
    check_within(start, limit);
    CHECK_OK(weir_next_event(role->weir, PATIENCE, &event));
    CHECK(event.kind == WEIR_EVENT_FAILED && event.peer == role->peer);
    CHECK_STATUS(weir_send(lane, role->peer, 1, NULL, 0), WEIR_ERR_PEER_LOST);
}

static struct transfers start_activity(const struct role *role, weir_lane_t *lane)
{
    if (role->variant == MID_TRANSFER) return start_transfers(role, lane);
    return (struct transfers){.receive = start_receive(lane, role->peer, TAG_NEVER_SENT, SMALL)};
}

/* The kernel's timers add up to a second to the timeout, and a busy machine may add another. */
static void a_host_vanishes(struct role *role)
{
    weir_lane_t *lane = pair_connect(role, LINKS, "WEIR_PEER_TIMEOUT=2s");
    struct transfers transfers = start_activity(role, lane);

    for (int link = 0; link < LINKS; link++) link_deafen(role->index, link);
    meet(role);
    expect_loss(role, lane, transfers, now(), 4 * SECOND);
    check_peer(role->weir, role->peer, WEIR_ERR_PEER_LOST, "WEIR_PEER_TIMEOUT");
    CHECK_EITHER(role_close(role, PATIENCE), WEIR_OK, WEIR_ERR_PEER_LOST);
}

static void a_process_is_killed(struct role *role)
{
    weir_lane_t *lane = pair_connect(role, LINKS, NULL);
    struct transfers transfers = start_activity(role, lane);

    /* The child inherits the sockets, and outlives its parent. */
    if (role->index == 1 && role->variant == WITH_A_CHILD) {
        pid_t child = fork();

        CHECK(child >= 0);
        if (child == 0) await_death();
    }
    meet(role);
    if (role->index == 1) await_death();
    role_kill(role, 1);
    expect_loss(role, lane, transfers, now(), SECOND);
    check_peer(role->weir, 1, WEIR_ERR_PEER_LOST, "died");
    CHECK_EITHER(role_close(role, PATIENCE), WEIR_OK, WEIR_ERR_PEER_LOST);
}

/* The pause outlasts the second after which a silent path is given up, and the buffers fill meanwhile. */
static void a_pause_shorter_than_the_timeout_is_survived_on_every_path(struct role *role)
{
    weir_lane_t *lane = pair_connect(role, LINKS, "WEIR_PEER_TIMEOUT=5s");
    struct transfers transfers = start_transfers(role, lane);
    struct series series = {role_lane(role, 1, WEIR_PRIORITY_LOW), role->peer, 2000, mixed_length, 1, true, NULL};

    if (role->index == 0) {
        role_stop(role, 1);
        for (int link = 0; link < LINKS; link++) link_limit(link, FULL_MEGABITS);
        series_start_sends(&series);
        sleep_for(2 * SECOND);
        CHECK(operation_goes_on(transfers.receive));
        role_resume(role, 1);
        series_finish_sends(&series);
    } else {
        series_receive(&series);
    }
    finish_send(transfers.send);
    finish_receive(transfers.receive, role->peer, TAG_OF_TRANSFER, TRANSFER_SIZE, 1);
    CHECK_EQUAL(paths_up(role->weir, role->peer), LINKS);
}

/* The outage outlasts the second after which a silent path is given up while another is answered. */
static void an_outage_of_every_path_is_survived(struct role *role)
{
    weir_lane_t *lane = pair_connect(role, LINKS, NULL);
    struct transfers transfers = start_transfers(role, lane);

    if (role->index == 0) {
        for (int link = 0; link < LINKS; link++) link_silence(link);
        sleep_for(2500 * MILLISECOND);
        for (int link = 0; link < LINKS; link++) CHECK(path_by_link(role->weir, role->peer, link).is_up);
        links_restore();
        for (int link = 0; link < LINKS; link++) link_limit(link, FULL_MEGABITS);
    }
    finish_receive(transfers.receive, role->peer, TAG_OF_TRANSFER, TRANSFER_SIZE, 1);
    finish_send(transfers.send);
}

const struct scenario loss_scenarios[] = {
    {VARIANT(an_idle_host_that_vanishes_is_lost_by_the_timeout, a_host_vanishes, IDLE)},
    {VARIANT(a_host_that_vanishes_in_mid_transfer_is_lost_by_the_timeout, a_host_vanishes, MID_TRANSFER)},
    {VARIANT(an_idle_process_that_is_killed_is_lost_within_a_second, a_process_is_killed, IDLE)},
    {VARIANT(a_process_killed_in_mid_transfer_is_lost_within_a_second, a_process_is_killed, MID_TRANSFER)},
    {VARIANT(a_killed_process_is_lost_within_a_second_though_its_child_lives, a_process_is_killed, WITH_A_CHILD)},
    {ON_HOSTS(a_pause_shorter_than_the_timeout_is_survived_on_every_path)},
    {ON_HOSTS(an_outage_of_every_path_is_survived)},
    {0},
};
