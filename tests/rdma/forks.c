/* A fork leaves the device writing to the parent's pages. */
#include "rdma/groups.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { CHILDREN = 5 };

static pid_t children[CHILDREN];

/* They live on, so that each page that the parent writes afterwards is copied. */
static void fork_children(const struct role *role)
{
    for (int i = 0; i < CHILDREN; i++) {
        uint64_t sent = bytes_by(role, "ib");

        AWAIT(bytes_by(role, "ib") > sent + 100 * KIB);
        children[i] = fork();
        CHECK(children[i] >= 0);
        if (children[i] == 0) await_death();
    }
}

static void stream_through_forks(struct role *role)
{
    connect_by_ib(role, 1);
    streams_run_through(role, fork_children);
    for (int i = 0; role->index == 0 && i < CHILDREN; i++)
        CHECK(kill(children[i], SIGKILL) == 0 && waitpid(children[i], NULL, 0) == children[i]);
    CHECK_EQUAL(ib_counter(role, "paths_failed"), 0);
}

static void streams_outlive_forks(struct role *role)
{
    stream_through_forks(role);
    CHECK(ib_counter(role, "bytes_read") > 0 || verbs.is_fork_initialized() == IBV_FORK_DISABLED);
}

static enum ibv_fork_status deny_copy_on_fork(void)
{
    return IBV_FORK_DISABLED;
}

static _Atomic(void *) regions[256];
static atomic_uint region_count;

static struct ibv_mr *note_region(struct ibv_pd *domain, void *memory, size_t size, int access)
{
    unsigned index = region_count++;

    CHECK(index < COUNT_OF(regions));
    regions[index] = memory;
    return watched.verbs.reg_mr(domain, memory, size, access);
}

static void check_that_a_child_gets_no_region(void)
{
    pid_t child = fork();
    int status;

    CHECK(child >= 0);
    if (child == 0) {
        for (unsigned i = 0; i < region_count; i++)
            CHECK(mincore(regions[i], 1, &(unsigned char){0}) != 0 && errno == ENOMEM);
        _exit(EXIT_SUCCESS);
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

/* Linux before 5.12. Only one side has it, and in neither direction may that side's own memory be pinned. */
static void a_kernel_without_copy_on_fork_pins_only_what_no_child_inherits(struct role *role)
{
    if (role->index == 0) {
        verbs.is_fork_initialized = deny_copy_on_fork;
        verbs.reg_mr = note_region;
    }
    CHECK_OK(role_open(role, NULL));
    stream_through_forks(role);
    CHECK_EQUAL(ib_counter(role, "bytes_read"), 0);
    if (role->index != 0) return;
    CHECK(region_count > 0);
    check_that_a_child_gets_no_region();
}

const struct scenario fork_scenarios[] = {
    {SCENARIO(streams_outlive_forks)},
    {CLOSED(a_kernel_without_copy_on_fork_pins_only_what_no_child_inherits)},
    {0},
};
