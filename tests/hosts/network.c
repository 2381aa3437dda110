/* Builds and damages networks with ip, tc and nft. */
#include "hosts/network.h"

#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define HOST_NAME "weir%d"
#define HOST_FILE "/run/netns/" HOST_NAME

enum { COMMAND_SIZE = 1024 };

static bool succeeds(char *const *arguments)
{
    pid_t child;
    int status;

    CHECK_EQUAL(posix_spawnp(&child, arguments[0], NULL, NULL, arguments, environ), 0);
    CHECK(waitpid(child, &status, 0) == child);
    return status == 0;
}

void hosts_create(int count)
{
    for (int host = 0; host < count; host++) {
        char command[COMMAND_SIZE];

        snprintf(command, sizeof command, "h=" HOST_NAME "; ip netns delete $h 2>/dev/null; ip netns add $h", host);
        CHECK(succeeds((char *[]){"sh", "-c", command, NULL}));
        host_run(host, "ip link set lo up");
    }
}

void host_enter(const struct role *role, int host)
{
    char path[64];

    meet_quietly(role);
    snprintf(path, sizeof path, HOST_FILE, host);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    CHECK(fd >= 0 && setns(fd, CLONE_NEWNET) == 0);
    close(fd);
}

void host_run(int host, const char *format, ...)
{
    char command[COMMAND_SIZE], option[64];
    va_list arguments;

    va_start(arguments, format);
    int length = vsnprintf(command, sizeof command, format, arguments);
    va_end(arguments);
    CHECK(length < COMMAND_SIZE);
    snprintf(option, sizeof option, "--net=" HOST_FILE, host);
    CHECK_THAT(succeeds((char *[]){"nsenter", option, "sh", "-ec", command, NULL}), "on host %d, this failed: %s", host,
               command);
}

static void link_raise(int link, int host, const char *addresses)
{
    host_run(host,
             "d=eth%d; ip link set $d addrgenmode none up\n"
             "for a in %s; do case $a in *:*) o=nodad;; *) o=;; esac; ip address add $a dev $d $o; done",
             link, addresses);
}

static void link_await_carrier(int link, int host)
{
    host_run(host, "until ip link show eth%d | grep -q 'state UP'; do sleep 0.01; done", link);
}

void link_create(int link, int host, const char *addresses, int other_host, const char *other_addresses)
{
    host_run(host, "ip link add eth%d type veth peer name eth%d netns " HOST_NAME, link, link, other_host);
    link_raise(link, host, addresses);
    link_raise(link, other_host, other_addresses);
    link_await_carrier(link, host);
    link_await_carrier(link, other_host);
}

void host_pair_create(int links)
{
    hosts_create(2);
    for (int link = 0; link < links; link++) {
        char addresses[2][32];

        for (int host = 0; host < 2; host++)
            snprintf(addresses[host], sizeof addresses[host], "10.0.%d.%d/24", link, host + 1);
        link_create(link, 0, addresses[0], 1, addresses[1]);
    }
}

/* On arrival, because a sender is told of what its own firewall drops. */
static void link_filter(int host, int link, const char *rule)
{
    host_run(host, "nft 'table inet links { chain in { type filter hook input priority 0; iifname eth%d %s; }; }'",
             link, rule);
}

void link_deafen(int host, int link)
{
    link_filter(host, link, "drop");
}

void link_deafen_to_lengths(int host, int link, int shortest, int longest)
{
    char rule[64];

    snprintf(rule, sizeof rule, "meta length %d-%d drop", shortest, longest);
    link_filter(host, link, rule);
}

void link_reset(int host, int link)
{
    link_filter(host, link, "reject with tcp reset");
}

void link_silence(int link)
{
    for (int host = 0; host < 2; host++) link_deafen(host, link);
}

void links_restore(void)
{
    for (int host = 0; host < 2; host++) host_run(host, "nft delete table inet links");
}

void link_limit(int link, int megabits)
{
    for (int host = 0; host < 2; host++)
        host_run(host, "tc qdisc replace dev eth%d root tbf rate %dmbit burst 128k limit 1m", link, megabits);
}

void link_cut(int link)
{
    host_run(0, "ip link set eth%d down", link);
}

uint64_t link_bytes_sent(int link)
{
    enum { COLUMN_OF_BYTES_SENT = 9 };
    FILE *file = fopen("/proc/thread-self/net/dev", "re");
    char line[512], label[32], *rest = NULL;
    uint64_t number = 0;

    CHECK(file != NULL);
    snprintf(label, sizeof label, "eth%d:", link);
    while (!rest && fgets(line, sizeof line, file)) rest = strstr(line, label);
    fclose(file);
    CHECK_THAT(rest, "this host has no link %d", link);
    rest += strlen(label);
    for (int column = 0; column < COLUMN_OF_BYTES_SENT; column++) number = strtoull(rest, &rest, 10);
    return number;
}
