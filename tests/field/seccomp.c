/* A container's filter refuses system calls that Weir would like to use. */
#include "field/groups.h"

#include <errno.h>
#include <seccomp.h>

enum { READV = 1, WRITEV = 2, MEMBARRIER = 4, PIDFD = 8, ATTACH = READV | WRITEV };

/* For every thread of this process. */
static void filter_calls(int calls, uint32_t action)
{
    static const char *const names[] = {"process_vm_readv", "process_vm_writev", "membarrier", "pidfd_open"};
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

    CHECK(filter != NULL);
    if (seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1) != 0) skip_because("seccomp filters are not available");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (calls & 1 << i) CHECK_EQUAL(seccomp_rule_add(filter, action, seccomp_syscall_resolve_name(names[i]), 0), 0);
    if (seccomp_load(filter) != 0) skip_because("seccomp filters are not available");
    seccomp_release(filter);
}

/* Round 0 filters one rank, round 1 the other, round 2 both. */
static bool is_filtered(const struct role *role)
{
    return role->round == role->index || role->round == 2;
}

/* Busy lanes, large messages, and sleeps after being busy. */
static void use_every_path(struct role *role, uint64_t seed)
{
    for (unsigned id = 0; id < 2; id++) {
        weir_lane_t *lane = role_lane(role, id, id ? WEIR_PRIORITY_LOW : WEIR_PRIORITY_HIGH);

        exchange_all_sizes(lane, role->peer, seed);
        for (int turn = 0; turn < 2; turn++) {
            if (role->index == turn) AWAIT(weir_threads_are_asleep());
            exchange(lane, role->peer, turn, MIB + 1);
        }
    }
}

static const char *sm_detail(const weir_t *weir)
{
    const weir_channel_info_t *channel;

    for (size_t i = 0; (channel = weir_channel_at(weir, i)); i++)
        if (strcmp(channel->name, "sm") == 0 && channel->available) return channel->detail;
    FAIL("the sm channel is not available");
}

static void refused_from_the_start(struct role *role)
{
    char text[512];

    if (is_filtered(role)) filter_calls(role->variant, SCMP_ACT_ERRNO(role->round ? EPERM : ENOSYS));
    CHECK_OK(role_open(role, NULL));
    use_every_path(role, 1);
    if (!is_filtered(role) || !(role->variant & ATTACH)) return;
    CHECK_CONTAINS(sm_detail(role->weir), role->variant & READV ? "process_vm_readv" : "process_vm_writev");
    CHECK_OK(weir_peer_status(role->weir, role->peer, text, sizeof text));
    CHECK_CONTAINS(text, "pipeline");
}

static void refused_in_mid_run(struct role *role)
{
    use_every_path(role, 1);
    if (is_filtered(role)) filter_calls(role->variant, SCMP_ACT_ERRNO(EPERM));
    meet(role);
    use_every_path(role, 2);
}

static void settings_keep_weir_from_calls_that_would_be_fatal(struct role *role)
{
    filter_calls(ATTACH | MEMBARRIER, SCMP_ACT_KILL_PROCESS);
    CHECK_OK(role_open(role, "WEIR_SM_COPY=pipeline WEIR_MEMBARRIER=off"));
    use_every_path(role, 1);
    CHECK_CONTAINS(sm_detail(role->weir), "WEIR_SM_COPY");
}

static void a_death_is_noticed_without_pidfds(struct role *role)
{
    filter_calls(PIDFD, SCMP_ACT_ERRNO(ENOSYS));
    CHECK_OK(role_open(role, NULL));
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    exchange(lane, role->peer, 1, LARGE);
    meet(role);
    if (role->index == 0) role_kill(role, 1);
    CHECK_STATUS(weir_recv(lane, role->peer, 1, NULL, 0, NULL), WEIR_ERR_PEER_LOST);
    CHECK_EITHER(role_close(role, PATIENCE), WEIR_OK, WEIR_ERR_PEER_LOST);
}

#define FROM_THE_START(calls) refused_from_the_start, .variant = (calls), .rounds = 3, .starts_closed = true

const struct scenario seccomp_scenarios[] = {
    {"bytes_arrive_when_attach_is_refused", FROM_THE_START(ATTACH)},
    {"bytes_arrive_when_only_reading_is_refused", FROM_THE_START(READV), .settings = "WEIR_SM_COPY=attach"},
    {"bytes_arrive_when_only_writing_is_refused", FROM_THE_START(WRITEV), .settings = "WEIR_SM_COPY=attach"},
    {"sleepers_wake_when_membarrier_is_refused", FROM_THE_START(MEMBARRIER)},
    {"bytes_arrive_when_a_sandbox_closes_in_mid_run", refused_in_mid_run, .variant = ATTACH | MEMBARRIER, .rounds = 3,
     .settings = "WEIR_SM_COPY=attach"},
    {SCENARIO(settings_keep_weir_from_calls_that_would_be_fatal), .starts_closed = true},
    {SCENARIO(a_death_is_noticed_without_pidfds), .starts_closed = true},
    {0},
};
