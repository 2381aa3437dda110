/* Ranks in containers: with an unusable /dev/shm, or with process ids of their own. */
#include "field/groups.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>

static bool write_line(const char *path, const char *line)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    bool is_written = fd >= 0 && write(fd, line, strlen(line)) > 0;

    if (fd >= 0) close(fd);
    return is_written;
}

/* An ordinary user needs a user namespace as well, and stays the same user in it. */
static bool unshare_as_user(int kinds)
{
    char users[64], groups[64];

    snprintf(users, sizeof users, "%u %u 1", getuid(), getuid());
    snprintf(groups, sizeof groups, "%u %u 1", getgid(), getgid());
    return unshare(CLONE_NEWUSER | kinds) == 0 && write_line("/proc/self/uid_map", users) &&
           write_line("/proc/self/setgroups", "deny") && write_line("/proc/self/gid_map", groups);
}

/* Always with mounts of its own, made private so that nothing mounted here reaches the host. */
static void enter_namespaces(int kinds)
{
    if (unshare(CLONE_NEWNS | kinds) != 0 && !unshare_as_user(CLONE_NEWNS | kinds))
        skip_because("this host refuses namespaces");
    if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0) skip_because("this host refuses mounts");
}

static void use_shared_memory(struct role *role, const char *expected)
{
    char text[512];

    CHECK_OK(role_open(role, NULL));
    exchange_all_sizes(role_lane(role, 0, WEIR_PRIORITY_HIGH), role->peer, 1);
    /* One way, so that a copy from the same address in the wrong process would show. */
    if (role->index == SENDER) send_pattern(role_lane(role, 1, WEIR_PRIORITY_LOW), role->peer, 1, 4 * MIB, 1);
    if (role->index == RECEIVER) receive_pattern(role_lane(role, 1, WEIR_PRIORITY_LOW), role->peer, 1, 4 * MIB, 1);
    CHECK_OK(weir_peer_status(role->weir, role->peer, text, sizeof text));
    CHECK_CONTAINS(text, expected);
}

static void shared_memory_works_with_a_tiny_or_read_only_dev_shm(struct role *role)
{
    enter_namespaces(0);
    if (mount("tiny", "/dev/shm", "tmpfs", role->round ? MS_RDONLY : 0, "size=4k") != 0)
        skip_because("this host refuses a new /dev/shm");
    use_shared_memory(role, "sm");
}

/* Returns in process 1 of a new namespace. The caller stays outside to pass on its exit status. */
static void become_process_one(void)
{
    int status;

    enter_namespaces(CLONE_NEWPID);
    pid_t child = fork();
    CHECK(child >= 0);
    if (child > 0) {
        CHECK(waitpid(child, &status, 0) == child);
        _exit(WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE);
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) != 0)
        skip_because("this host refuses a new /proc");
    CHECK_EQUAL(getpid(), 1);
}

/* In round 0 both ranks are a process 1. In round 1, one of them can see the other, under a different id. */
static void a_foreign_process_id_is_never_used_as_a_local_one(struct role *role)
{
    if (role->round == 0 || role->index == 1) become_process_one();
    use_shared_memory(role, "pipeline");
}

static void the_end_of_a_peer_in_another_namespace_is_noticed(struct role *role)
{
    become_process_one();
    use_shared_memory(role, "sm");
    meet(role);
    if (role->index == 1) {
        role_doom(role, 1);
        _exit(EXIT_SUCCESS);
    }
    CHECK_STATUS(weir_recv(role_lane(role, 0, WEIR_PRIORITY_HIGH), 1, 1, NULL, 0, NULL), WEIR_ERR_PEER_LOST);
    CHECK_EITHER(role_close(role, PATIENCE), WEIR_OK, WEIR_ERR_PEER_LOST);
}

const struct scenario namespace_scenarios[] = {
    {SCENARIO(shared_memory_works_with_a_tiny_or_read_only_dev_shm), .rounds = 2, .starts_closed = true},
    {SCENARIO(a_foreign_process_id_is_never_used_as_a_local_one), .rounds = 2, .starts_closed = true,
     .settings = "WEIR_SM_COPY=attach"},
    {SCENARIO(the_end_of_a_peer_in_another_namespace_is_noticed), .starts_closed = true},
    {0},
};
