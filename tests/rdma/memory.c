/* Memory that changes under a registration, or cannot be registered. */
#include "rdma/groups.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

/* No wrapper in libc sees these calls. Both sides remap, so a stale registration at either would show. */
static void an_address_that_is_mapped_again_carries_its_new_bytes(struct role *role)
{
    const size_t size = 512 * KIB;
    const int access = PROT_READ | PROT_WRITE, flags = MAP_PRIVATE | MAP_ANONYMOUS;
    weir_lane_t *lane = connect_by_ib(role, 1);
    char *memory = mmap(NULL, size, access, flags, -1, 0);

    CHECK(memory != MAP_FAILED);
    for (uint64_t life = 0; life < 4; life++) {
        if (role->index == SENDER) {
            pattern_fill(memory, size, life);
            CHECK_OK(weir_send(lane, role->peer, 1, memory, size));
        } else {
            CHECK_OK(weir_recv(lane, role->peer, 1, memory, size, NULL));
            pattern_check(memory, size, life);
        }
        /* MAP_FIXED unmaps the old pages, and leaves no gap that another thread could map. */
        CHECK(syscall(SYS_mmap, memory, size, access, flags | MAP_FIXED, -1, 0) == (long)memory);
    }
    if (role->index == RECEIVER) CHECK_EQUAL(ib_counter(role, "bytes_read"), 4 * size);
    AWAIT(bytes_registered() == (int64_t)ib_counter(role, "pool_bytes"));
    munmap(memory, size);
}

/* ---- ulimit -l ---- */

/* Root is not held to the limit while it has CAP_IPC_LOCK. Only the soft limit falls, so it can rise again. */
static void limit_locked_memory(size_t bytes)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
    struct rlimit limit;

    CHECK(syscall(SYS_capget, &header, sets) == 0);
    sets[CAP_TO_INDEX(CAP_IPC_LOCK)].effective &= ~CAP_TO_MASK(CAP_IPC_LOCK);
    CHECK(syscall(SYS_capset, &header, sets) == 0);
    CHECK(getrlimit(RLIMIT_MEMLOCK, &limit) == 0);
    limit.rlim_cur = bytes;
    CHECK(setrlimit(RLIMIT_MEMLOCK, &limit) == 0);
}

/* Each role has its round as the one with the limit. */
static void a_low_lock_limit_means_tcp_and_one_warning(struct role *role)
{
    if (role->index == role->round) limit_locked_memory(64 * KIB);
    CHECK_OK(role_open(role, IB_OR_TCP));
    exchange_a_little(role, 1);
    meet(role);
    CHECK_EQUAL(paths_by(role, "ib"), 0);
    CHECK(bytes_by(role, "tcp") > LARGE);
    CHECK_EQUAL(role_count_warnings(role, ""), 1);
    CHECK(role_saw_warning(role, "ulimit -l"));
}

/* Gives the need that the error names. */
static size_t fail_to_open_under_a_low_limit(struct role *role)
{
    static const char lead[] = "at least ";
    char *unit;

    limit_locked_memory(64 * KIB);
    CHECK_STATUS(role_open(role, NULL), WEIR_ERR_SYSTEM);
    CHECK_CONTAINS(weir_last_error(), "`ulimit -l` allows 64 KiB");
    CHECK_CONTAINS(weir_last_error(), lead);
    size_t need = strtoul(strstr(weir_last_error(), lead) + strlen(lead), &unit, 10);
    CHECK(need > 64 && strncmp(unit, " KiB", 4) == 0);
    return need * KIB;
}

/* The need is for one device. The message is longer than the limit, so it cannot be pinned at once. */
static void an_open_that_requires_ib_names_a_lock_limit_that_is_enough(struct role *role)
{
    size_t need = fail_to_open_under_a_low_limit(role);

    check_nothing_is_left();
    limit_locked_memory(need);
    CHECK_OK(role_open(role, is_emulated ? "WEIR_IB_DEVICES=rxe0" : NULL));
    exchange_a_little(role, 1);
    exchange(high_or_low_lane(role, 1), role->peer, 2, need + 1);
}

/* ---- Registrations that are refused ---- */

enum { AT_SENDER = SENDER, AT_RECEIVER = RECEIVER, NOW_AND_THEN };

static char payload[3 * MIB];
static unsigned refusal_interval;
static atomic_uint payload_registrations;

static struct ibv_mr *register_all_but_the_payload(struct ibv_pd *domain, void *memory, size_t size, int access)
{
    if ((uintptr_t)memory - (uintptr_t)payload >= sizeof payload || ++payload_registrations % refusal_interval != 0)
        return watched.verbs.reg_mr(domain, memory, size, access);
    errno = EFAULT;
    return NULL;
}

static void what_cannot_be_pinned_is_copied(struct role *role)
{
    bool refuses = role->variant == role->index || role->variant == NOW_AND_THEN;

    refusal_interval = role->variant == NOW_AND_THEN ? 2 + (unsigned)role->index : 1;
    if (refuses) verbs.reg_mr = register_all_but_the_payload;
    CHECK_OK(role_open(role, NULL));
    weir_lane_t *lane = connect_by_ib(role, 1);
    for (uint64_t seed = 0; seed < 2; seed++) {
        if (role->index == SENDER) {
            pattern_fill(payload, sizeof payload, seed);
            CHECK_OK(weir_send(lane, role->peer, 1, payload, sizeof payload));
        } else {
            CHECK_OK(weir_recv(lane, role->peer, 1, payload, sizeof payload, NULL));
            pattern_check(payload, sizeof payload, seed);
        }
    }
    if (role->variant != NOW_AND_THEN) {
        CHECK_EQUAL(ib_counter(role, "bytes_read"), 0);
        CHECK_EQUAL(ib_counter(role, "registrations_refused") > 0, refuses);
    } else if (role->index == SENDER) {
        CHECK(ib_counter(role, "registrations_refused") > 0);
    }

    /* Other memory is still pinned. */
    uint64_t read = ib_counter(role, "bytes_read");
    exchange(lane, role->peer, 2, LARGE);
    CHECK_EQUAL(ib_counter(role, "bytes_read") - read, LARGE);
    CHECK_EQUAL(ib_counter(role, "paths_failed"), 0);
}

static void await_a_refused_registration(const struct role *role)
{
    (void)role;
    AWAIT(calls_refused(CALL_reg_mr) > 0);
}

static void traffic_goes_on_when_the_pool_cannot_grow(struct role *role)
{
    connect_by_ib(role, 1);
    meet(role);
    refuse_calls(CALL_reg_mr, 0, FOR_EVER, ENOMEM);
    streams_run_through(role, await_a_refused_registration);
    CHECK(ib_counter(role, "registrations_refused") > 0);
}

static void a_device_that_registers_nothing_leaves_tcp(struct role *role)
{
    if (role->index == 0) refuse_calls(CALL_reg_mr, 0, FOR_EVER, ENOMEM);
    CHECK_OK(role_open(role, IB_OR_TCP));
    exchange_a_little(role, 1);
    if (role->index == 0) AWAIT(peer_status_says(role, "ulimit -l"));
    exchange_a_little(role, 2);
    CHECK_EQUAL(paths_by(role, "ib"), 0);
}

/* The receiver can register nothing more, so the senders copy, and together may fill more buffers than it has. */
static void links_outlive_a_shared_queue_that_runs_empty(struct role *role)
{
    weir_lane_t *lane = high_or_low_lane(role, 0);
    for (int sender = 1; sender < role->count; sender++)
        if (role->index == 0 || role->index == sender) exchange(lane, role->index ? 0 : sender, 0, SMALL);
    meet(role);
    if (role->index == 0) refuse_calls(CALL_reg_mr, 0, FOR_EVER, ENOMEM);
    meet(role);
    if (role->index) {
        finish_send(start_send(lane, 0, 1, 2 * MIB, 1));
    } else {
        struct operation *receives[MAX_ROLES];
        for (int sender = 1; sender < role->count; sender++) receives[sender] = start_receive(lane, sender, 1, 2 * MIB);
        for (int sender = 1; sender < role->count; sender++) finish_receive(receives[sender], sender, 1, 2 * MIB, 1);
    }
    meet(role);
    CHECK_EQUAL(ib_counter(role, "paths_failed"), 0);
}

const struct scenario memory_scenarios[] = {
    {SCENARIO(links_outlive_a_shared_queue_that_runs_empty), .roles = 7},
    {SCENARIO(an_address_that_is_mapped_again_carries_its_new_bytes)},
    {CLOSED(a_low_lock_limit_means_tcp_and_one_warning), .rounds = 2},
    {CLOSED(an_open_that_requires_ib_names_a_lock_limit_that_is_enough)},
    {VARIANT(what_the_sender_cannot_pin_is_copied, what_cannot_be_pinned_is_copied, AT_SENDER)},
    {VARIANT(what_the_receiver_cannot_pin_is_copied, what_cannot_be_pinned_is_copied, AT_RECEIVER)},
    {VARIANT(a_message_may_be_part_pinned_and_part_copied, what_cannot_be_pinned_is_copied, NOW_AND_THEN)},
    {SCENARIO(traffic_goes_on_when_the_pool_cannot_grow)},
    {"traffic_goes_on_when_the_pool_of_per_peer_queues_cannot_grow", traffic_goes_on_when_the_pool_cannot_grow,
     .settings = OWN_QUEUES},
    {CLOSED(a_device_that_registers_nothing_leaves_tcp)},
    {0},
};
