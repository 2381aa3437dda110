/* A link fails under numbered streams of small and large messages, on a high and a low lane, in both directions. */
#include "hosts/groups.h"

enum mishap { GOES_DOWN, DROPS_ALL, DROPS_ONE_WAY, RESETS, OTHER_DROPS_ALL };
enum { QUICK_LINK, OTHER_LINK, LINKS };

static int victim_of(const struct role *role)
{
    return role->variant == OTHER_DROPS_ALL ? OTHER_LINK : QUICK_LINK;
}

static void sabotage(const struct role *role)
{
    int link = victim_of(role);

    if (role->variant == GOES_DOWN)
        link_cut(link);
    else if (role->variant == DROPS_ONE_WAY)
        link_deafen(0, link); /* Host 1 gets messages that are never acknowledged, and so gets them again. */
    else if (role->variant == RESETS)
        link_reset(0, link);
    else
        link_silence(link);
}

static void streams_outlive_a_link(struct role *role)
{
    pair_connect(role, LINKS, "WEIR_TCP_LATENCY=eth0=5us,eth1=50us");
    CHECK(path_by_link(role->weir, role->peer, QUICK_LINK).carries_small);
    streams_run_through(role, sabotage);
    CHECK(!path_by_link(role->weir, role->peer, victim_of(role)).is_up);
    CHECK(path_by_link(role->weir, role->peer, 1 - victim_of(role)).carries_small);
    check_peer(role->weir, role->peer, WEIR_OK, "failed: eth");
    /* A reset may be the first sign that the process has died, so it draws no warning. */
    if (role->variant != RESETS) CHECK(role_saw_warning(role, "the others take over"));
    CHECK_STATUS(weir_next_event(role->weir, 0, &(weir_event_t){0}), WEIR_ERR_TIMEOUT);
}

/* The send ends at once, so only the close is left to see the message across. */
static void a_close_delivers_what_was_sent_into_a_silent_link(struct role *role)
{
    weir_lane_t *lane = pair_connect(role, LINKS, "WEIR_TCP_LATENCY=eth0=5us,eth1=50us");

    if (role->index == RECEIVER) {
        receive_pattern(lane, SENDER, 1, SMALL, 1);
        return;
    }
    link_silence(QUICK_LINK);
    send_pattern(lane, RECEIVER, 1, SMALL, 1);
    CHECK_OK(role_close(role, PATIENCE));
}

static void a_message_passes_one_silent_connection(struct role *role)
{
    weir_lane_t *lane = pair_connect(role, LINKS, "WEIR_TCP_LATENCY=eth0=5us,eth1=50us");

    meet(role);
    if (role->index == RECEIVER) {
        receive_pattern(lane, SENDER, 1, 1000, 1);
        return;
    }
    link_deafen_to_lengths(RECEIVER, QUICK_LINK, 1000, 1500);
    send_pattern(lane, RECEIVER, 1, 1000, 1);
    AWAIT(!path_by_link(role->weir, RECEIVER, QUICK_LINK).is_up);
}

const struct scenario failover_scenarios[] = {
    {VARIANT(streams_outlive_their_link_going_down, streams_outlive_a_link, GOES_DOWN)},
    {VARIANT(streams_outlive_their_link_dropping_silently, streams_outlive_a_link, DROPS_ALL)},
    {VARIANT(streams_outlive_their_link_dropping_one_way, streams_outlive_a_link, DROPS_ONE_WAY)},
    {VARIANT(streams_outlive_a_firewall_resetting_their_link, streams_outlive_a_link, RESETS)},
    {VARIANT(streams_outlive_a_link_for_large_messages_dropping_silently, streams_outlive_a_link, OTHER_DROPS_ALL)},
    {ON_HOSTS(a_close_delivers_what_was_sent_into_a_silent_link)},
    {ON_HOSTS(a_message_passes_one_silent_connection)},
    {0},
};
