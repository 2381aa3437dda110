/* Two hosts as network namespaces, and the cables between them. It needs iproute2. */
#pragma once

#include "runtime/base/hints.h"
#include "unit.h"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>

enum { HOSTS_MAX = 2 };

static int host_namespaces[HOSTS_MAX], current_host;

static inline void enter(int host)
{
    if (host != current_host) assert_int_equal(setns(host_namespaces[host], CLONE_NEWNET), 0);
    current_host = host;
}

PRINTF_LIKE(2) static inline void run_on(int host, const char *format, ...)
{
    char command[1024] = "set -e; ";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(command + strlen(command), sizeof command - strlen(command), format, arguments);
    va_end(arguments);
    enter(host);
    if (system(command) != 0) fail_msg("failed: %s", command);
}

/* `addresses` are separated by spaces. The interface gets no others. */
static inline void raise_interface(int host, const char *name, const char *addresses)
{
    run_on(host,
           "ip link set %s addrgenmode none up; for a in %s; do "
           "case $a in *:*) ip address add $a dev %s nodad;; *) ip address add $a dev %s;; esac; done",
           name, addresses, name, name);
}

/* A cable between hosts 0 and 1. */
static inline void cable(const char *name, const char *addresses, const char *other_addresses)
{
    run_on(0, "ip link add %s type veth peer name %s netns /proc/%d/fd/%d", name, name, getpid(), host_namespaces[1]);
    raise_interface(0, name, addresses);
    raise_interface(1, name, other_addresses);
    for (int host = 0; host < 2; host++)
        run_on(host, "timeout 10 sh -c 'until ip link show %s | grep -q \"state UP\"; do :; done'", name);
}

static inline unsigned count_descriptors(void)
{
    DIR *directory = opendir("/proc/self/fd");
    unsigned count = 0;
    while (directory && readdir(directory)) count++;
    if (directory) closedir(directory);
    return count;
}

static inline bool write_file(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    bool is_written = fd >= 0 && write(fd, text, strlen(text)) > 0;
    if (fd >= 0) close(fd);
    return is_written;
}

/* Leaves the machine's network for good. Anyone but root needs a user namespace for that. */
static inline bool leave_network(void)
{
    clearenv();
    setenv("PATH", "/usr/sbin:/usr/bin:/sbin:/bin", 1);
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    if (unshare(CLONE_NEWNET) == 0) return true;
    char users[32], groups[32];
    snprintf(users, sizeof users, "0 %u 1", geteuid());
    snprintf(groups, sizeof groups, "0 %u 1", getegid());
    return unshare(CLONE_NEWUSER | CLONE_NEWNET) == 0 && write_file("/proc/self/uid_map", users) &&
           write_file("/proc/self/setgroups", "deny") && write_file("/proc/self/gid_map", groups);
}

static inline void make_hosts(void)
{
    for (int host = 0; host < HOSTS_MAX; host++) {
        assert_int_equal(unshare(CLONE_NEWNET), 0);
        host_namespaces[host] = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
        current_host = host;
        run_on(host, "ip link set lo up");
    }
}

static inline void end_hosts(void)
{
    for (int host = 0; host < HOSTS_MAX; host++) close(host_namespaces[host]);
}
