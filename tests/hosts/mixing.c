/* Each peer gets the best channel that really reaches it, and the runtime says which and why. */
#include "hosts/groups.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/wait.h>

static void check_channel(weir_t *weir, int peer, const char *channel, const char *explanation)
{
    weir_path_t path;

    CHECK_OK(weir_peer_path(weir, peer, 0, &path));
    CHECK_THAT(strcmp(path.channel, channel) == 0, "peer %d uses %s, not %s", peer, path.channel, channel);
    CHECK_EQUAL(paths_up(weir, peer), 1);
    check_peer(weir, peer, WEIR_OK, explanation);
}

/* One lane has all its peers at once, so that both channels feed the same matching. */
static void two_ranks_on_each_of_two_hosts_mix_sm_and_tcp(struct role *role)
{
    enum { RANKS = 4 };
    struct series out[RANKS], in[RANKS];

    if (role->index == 0) host_pair_create(1);
    host_enter(role, role->index % 2);
    CHECK_OK(role_open(role, PAIR_ROOT));
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    for (int peer = 0; peer < RANKS; peer++) {
        out[peer] = in[peer] = (struct series){lane, peer, 300, mixed_length, 0, true, NULL};
        out[peer].seed = mix((uint64_t)role->index, (uint64_t)peer);
        in[peer].seed = mix((uint64_t)peer, (uint64_t)role->index);
        series_start_sends(&out[peer]);
        series_start_receives(&in[peer]);
    }
    for (int peer = 0; peer < RANKS; peer++) {
        series_finish_receives(&in[peer]);
        series_finish_sends(&out[peer]);
        if (peer == role->index)
            check_channel(role->weir, peer, "self", "uses self");
        else if (peer % 2 == role->index % 2)
            check_channel(role->weir, peer, "sm", "uses sm");
        else
            check_channel(role->weir, peer, "tcp", "uses tcp, because it is on another host");
    }
}

/* Returns in the container's process 1, whose exit status the caller passes on. */
static void enter_container(void)
{
    int status;

    CHECK(unshare(CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWIPC) == 0);
    pid_t first = fork();
    if (first != 0) {
        CHECK(first > 0 && waitpid(first, &status, 0) == first);
        _exit(status == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    CHECK_EQUAL(getpid(), 1);
    CHECK(mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) == 0);
    CHECK(mount("shm", "/dev/shm", "tmpfs", 0, NULL) == 0);
}

/* They have one kernel, one user and the same process id. The large message goes one way, so that a copy from the same
 * address in the wrong process would show. */
static void containers_that_share_nothing_use_tcp(struct role *role)
{
    if (role->index == 0) host_pair_create(1);
    host_enter(role, role->index);
    enter_container();
    CHECK_OK(role_open(role, PAIR_ROOT));
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    exchange_all_sizes(lane, role->peer, 1);
    (role->index == SENDER ? send_pattern : receive_pattern)(lane, role->peer, 1, 4 * MIB, 1);
    check_channel(role->weir, role->peer, "tcp", "in another network namespace");
}

const struct scenario mixing_scenarios[] = {
    {ON_HOSTS(two_ranks_on_each_of_two_hosts_mix_sm_and_tcp), .roles = 4},
    {ON_HOSTS(containers_that_share_nothing_use_tcp)},
    {0},
};
