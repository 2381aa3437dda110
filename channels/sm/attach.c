/* Copies by process_vm_readv and process_vm_writev, and how to be sure that a peer's copy has ceased. */
#include "channels/sm/attach.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/uio.h>

_Static_assert(offsetof(struct reach, address) == offsetof(struct iovec, iov_base) &&
                   offsetof(struct reach, length) == offsetof(struct iovec, iov_len),
               "the kernel reads a reach as an iovec");

static bool attach_moves(pid_t pid, enum passage_end end, void *local, size_t size, const struct iovec *remote)
{
    struct iovec mine = {local, size};
    ssize_t moved = end == END_SENDER ? process_vm_writev(pid, &mine, 1, remote, 1, 0)
                                      : process_vm_readv(pid, &mine, 1, remote, 1, 0);
    if (moved >= 0) errno = 0;
    return moved == (ssize_t)size;
}

void attach_probe(struct sm_peer *peer, uintptr_t address, uint64_t value)
{
    struct iovec remote = {(void *)address, sizeof value}; /* NOLINT(performance-no-int-to-ptr): the peer's address */
    uint64_t found = 0;
    if (!peer->pid || !attach_moves(peer->pid, END_RECEIVER, &found, sizeof found, &remote) || found != value) return;
    peer->can_attach[END_RECEIVER] = true;
    peer->can_attach[END_SENDER] = attach_moves(peer->pid, END_SENDER, &value, sizeof value, &remote);
}

/* Gives the start of a small file as text, or an empty text. */
static void read_start_of(const char *path, char *text, size_t capacity)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, text, capacity - 1);
    text[size > 0 ? size : 0] = '\0';
    if (fd >= 0) close(fd);
}

const char *attach_obstacle(void)
{
    char word = 0, copy = 0, scope[4];
    struct iovec remote = {&word, 1};
    if (!attach_moves(getpid(), END_RECEIVER, &copy, 1, &remote))
        return "process_vm_readv is refused, as by a container's seccomp filter";
    if (!attach_moves(getpid(), END_SENDER, &copy, 1, &remote))
        return "process_vm_writev is refused, as by a container's seccomp filter";
    read_start_of("/proc/sys/kernel/yama/ptrace_scope", scope, sizeof scope);
    return scope[0] >= '2' ? "kernel.yama.ptrace_scope is above 1" : NULL;
}

bool attach_copy(struct sm_peer *peer, struct passage *passage, size_t offset, size_t size)
{
    struct slot *slot = passage->state;
    enum passage_end end = passage_end(passage);
    struct reach *reach = &slot->reaches[end];
    uintptr_t theirs = atomic_load_explicit(&slot->buffers[passage_other_end(passage)], memory_order_relaxed);
    atomic_store_explicit(&reach->address, theirs + offset, memory_order_relaxed);
    atomic_store_explicit(&reach->length, size, memory_order_relaxed);
    atomic_store(&reach->thread, gettid()); /* before the look at the pact; attach_fence follows a revocation */

    bool is_wanted = pact_state(&slot->pact) == PASSAGE_OPEN && !peer->has_left;
    bool has_landed = is_wanted && attach_moves(peer->pid, end, passage->buffer + offset, size, (struct iovec *)reach);
    if (is_wanted && !has_landed && (errno == EPERM || errno == ENOSYS)) peer->can_attach[end] = false;
    atomic_store_explicit(&reach->thread, 0, memory_order_release);
    return has_landed;
}

/* A thread is stopped or frozen only on its way in or out of the kernel, never within a copy. One that cgroup v2 has
 * frozen looks asleep, as does a copy that waits for a page, so where it sleeps has to tell. The v1 freezer can catch
 * a thread within a page fault, and proves nothing. */
static bool thread_is_stopped(pid_t pid, pid_t thread)
{
    char path[64], text[128];
    snprintf(path, sizeof path, "/proc/%d/task/%d/stat", pid, thread);
    read_start_of(path, text, sizeof text);
    const char *name_end = strrchr(text, ')');
    if (name_end && (strncmp(name_end, ") T", 3) == 0 || strncmp(name_end, ") t", 3) == 0)) return true;
    snprintf(path, sizeof path, "/proc/%d/task/%d/wchan", pid, thread);
    read_start_of(path, text, sizeof text);
    return strcmp(text, "do_freezer_trap") == 0 || strcmp(text, "get_signal") == 0;
}

bool attach_fence(const struct sm_peer *peer, const struct passage *passage)
{
    struct slot *slot = passage->state;
    struct reach *reach = &slot->reaches[passage_other_end(passage)];
    pid_t thread = atomic_load(&reach->thread);
    if (!thread || peer->has_left) return true;
    /* A call that has not yet begun now copies nothing. One that has begun ends before its thread can stop. */
    atomic_store(&reach->length, 0);
    return peer->pid && thread_is_stopped(peer->pid, thread);
}
