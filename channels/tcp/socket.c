/* Opens and tunes sockets, and asks the kernel about them. */
#include "channels/tcp/socket.h"

#include "runtime/base/clock.h"
#include "runtime/base/memory.h"

#include <errno.h>
#include <limits.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <unistd.h>

enum {
    TCP_UNSENT_MAX = 128 * 1024, /* Enough to keep a link busy between two turns. More would outweigh the ratios. */
    TCP_KEEPIDLE_MAX = 32767,    /* The kernel's limit, in seconds. */
};

static bool tcp_socket_set(int socket, int level, int option, int value)
{
    return setsockopt(socket, level, option, &value, sizeof value) == 0;
}

static int tcp_socket_discard(int socket)
{
    int cause = errno;
    close(socket);
    errno = cause;
    return -1;
}

static bool tcp_socket_name(int socket, struct tcp_address *near)
{
    union tcp_sockaddr name = {0};
    if (getsockname(socket, &name.any, &(socklen_t){sizeof name}) != 0) return false;
    *near = tcp_address_of(&name.any);
    return true;
}

int tcp_socket_listen(struct tcp_address *address)
{
    union tcp_sockaddr name;
    socklen_t size = tcp_address_to_socket(address, &name);
    int fd = socket(name.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0) return -1;
    /* SO_REUSEADDR disregards what a previous run left in TIME_WAIT. A second listener is still refused. */
    bool listens = tcp_socket_set(fd, SOL_SOCKET, SO_REUSEADDR, 1) &&
                   (tcp_address_is_ipv4(address) || tcp_socket_set(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0)) &&
                   bind(fd, &name.any, size) == 0 && listen(fd, INT_MAX) == 0 && tcp_socket_name(fd, address);
    return listens ? fd : tcp_socket_discard(fd);
}

static int tcp_socket_aim(const struct tcp_address *address, int type)
{
    union tcp_sockaddr name;
    socklen_t size = tcp_address_to_socket(address, &name);
    int fd = socket(name.any.sa_family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0) return -1;
    /* Without this, a source port that falls within WEIR_TCP_PORTS would be lost to listeners. */
    bool is_aimed =
        tcp_socket_set(fd, SOL_SOCKET, SO_REUSEADDR, 1) && (connect(fd, &name.any, size) == 0 || errno == EINPROGRESS);
    return is_aimed ? fd : tcp_socket_discard(fd);
}

int tcp_socket_connect(const struct tcp_address *address)
{
    return tcp_socket_aim(address, SOCK_STREAM);
}

bool tcp_socket_route(const struct tcp_address *far, struct tcp_address *near)
{
    int fd = tcp_socket_aim(far, SOCK_DGRAM);
    if (fd < 0) return false;
    bool is_named = tcp_socket_name(fd, near);
    tcp_socket_discard(fd);
    return is_named;
}

bool tcp_socket_ends(int socket, struct tcp_address *near, struct tcp_address *far)
{
    union tcp_sockaddr name = {0};
    if (getpeername(socket, &name.any, &(socklen_t){sizeof name}) != 0) return false;
    *far = tcp_address_of(&name.any);
    return tcp_socket_name(socket, near);
}

bool tcp_socket_tune(int socket, int64_t peer_timeout)
{
    if (!tcp_socket_set(socket, IPPROTO_TCP, TCP_NODELAY, 1) ||
        !tcp_socket_set(socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT, TCP_UNSENT_MAX))
        return false;
    /* Nothing is congested on loopback, where a pacing algorithm's timers only cost. Any user may choose this one. */
    struct tcp_address near;
    if (tcp_socket_name(socket, &near) && tcp_address_is_loopback(&near))
        setsockopt(socket, IPPROTO_TCP, TCP_CONGESTION, "reno", sizeof "reno");
    if (peer_timeout < 0) return true;
    /* An idle connection is probed from half time on. TCP_USER_TIMEOUT, and not a count of probes, then ends it. */
    uint64_t idle = larger(1, smaller((uint64_t)(peer_timeout / 2 / SECOND), TCP_KEEPIDLE_MAX));
    uint64_t limit = larger(1, smaller((uint64_t)(peer_timeout / MILLISECOND), INT_MAX));
    return tcp_socket_set(socket, IPPROTO_TCP, TCP_KEEPIDLE, (int)idle) &&
           tcp_socket_set(socket, IPPROTO_TCP, TCP_KEEPINTVL, (int)larger(1, idle / 64)) &&
           tcp_socket_set(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, (int)limit) &&
           tcp_socket_set(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
}

int64_t tcp_socket_round_trip(int socket)
{
    struct tcp_info info = {0};
    getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
    return (int64_t)larger(info.tcpi_rtt, 1) * MICROSECOND;
}

/* Looks up the socket whose own end is `far`. The kernel answers before send returns. */
static bool tcp_socket_diagnose(const struct tcp_address *near, const struct tcp_address *far,
                                struct inet_diag_msg *found)
{
    bool is_ipv4 = tcp_address_is_ipv4(far);
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {
        {.nlmsg_len = sizeof request, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
        {.sdiag_family = is_ipv4 ? AF_INET : AF_INET6,
         .sdiag_protocol = IPPROTO_TCP,
         .id = {.idiag_sport = htons(far->port),
                .idiag_dport = htons(near->port),
                .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}},
    };
    size_t skipped = is_ipv4 ? 12 : 0;
    memcpy(request.body.id.idiag_src, far->ip.s6_addr + skipped, sizeof far->ip - skipped);
    memcpy(request.body.id.idiag_dst, near->ip.s6_addr + skipped, sizeof near->ip - skipped);

    struct {
        struct nlmsghdr header;
        union {
            struct inet_diag_msg body;
            struct nlmsgerr failure;
        };
    } reply = {0};
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (fd < 0) return false;
    bool is_answered = send(fd, &request, sizeof request, 0) >= 0 && recv(fd, &reply, sizeof reply, 0) >= 0;
    tcp_socket_discard(fd);
    if (!is_answered) return false;
    if (reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY) return errno = -reply.failure.error, false;
    *found = reply.body;
    return true;
}

bool tcp_socket_is_same_user(int socket)
{
    struct tcp_address near, far;
    struct inet_diag_msg found;
    if (!tcp_socket_ends(socket, &near, &far)) return false;
    if (!tcp_address_is_loopback(&far)) return errno = EACCES, false;
    if (!tcp_socket_diagnose(&near, &far, &found)) return false;
    /* For a socket that has closed, the kernel gives a listener at its port, or a remnant that seems to be root's. */
    if (found.idiag_state != TCP_ESTABLISHED) return errno = ECONNRESET, false;
    return found.idiag_uid == geteuid() || (errno = EACCES, false);
}
