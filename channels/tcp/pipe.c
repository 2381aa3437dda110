/* What any thread may do with a path that is up: move bytes, poll for news, and ask how the other host answers. */
#include "channels/tcp/path.h"

#include "runtime/base/local_socket.h"
#include "runtime/base/memory.h"

#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>

enum { TCP_POLL_BATCH = 64 };

/* Errors are reported even if nothing is asked for, so the entry names no pipe yet. */
bool tcp_pipe_enroll(struct tcp_pipe *pipe, int epoll)
{
    return epoll_ctl(epoll, EPOLL_CTL_ADD, pipe->watch.fd, &(struct epoll_event){.events = EPOLLET}) == 0;
}

/* A change allocates nothing, and reports afresh whatever is true of the socket. */
void tcp_pipe_publish(struct tcp_pipe *pipe, int epoll)
{
    struct epoll_event wanted = {.events = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, .data.ptr = pipe};
    int socket = pipe->watch.fd;
    /* release: what path_up wrote, for ThreadSanitizer, which sees no order in EPOLL_CTL_MOD; see tcp_poll */
    atomic_store_explicit(&pipe->is_published, true, memory_order_release);
    epoll_ctl(epoll, EPOLL_CTL_MOD, socket, &wanted);
}

/* A forked child's copy of the socket would keep it in the epoll. */
void tcp_pipe_close(struct tcp_pipe *pipe, int epoll)
{
    if (pipe->watch.fd < 0) return;
    epoll_ctl(epoll, EPOLL_CTL_DEL, pipe->watch.fd, NULL);
    tcp_fork_guard_end(&pipe->guard);
    local_close(pipe->watch.fd);
}

static ssize_t tcp_send(struct pipe *pipe, const struct iovec *parts, size_t count)
{
    int socket = tcp_pipe_of(pipe)->watch.fd;
    if (count == 1) return send(socket, parts->iov_base, parts->iov_len, MSG_NOSIGNAL);
    return sendmsg(socket, &(struct msghdr){.msg_iov = (struct iovec *)parts, .msg_iovlen = count}, MSG_NOSIGNAL);
}

static ssize_t tcp_receive(struct pipe *pipe, const struct iovec *parts, size_t count)
{
    int socket = tcp_pipe_of(pipe)->watch.fd;
    if (count == 1) return recv(socket, parts->iov_base, parts->iov_len, 0);
    return recvmsg(socket, &(struct msghdr){.msg_iov = (struct iovec *)parts, .msg_iovlen = count}, 0);
}

static unsigned tcp_news_of(uint32_t events)
{
    return (events & EPOLLIN ? PIPE_READABLE : 0U) | (events & EPOLLOUT ? PIPE_WRITABLE : 0U) |
           (events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR) ? PIPE_READABLE | PIPE_ENDING : 0U);
}

size_t tcp_poll(struct carrier *carrier, struct pipe_event *events, size_t capacity)
{
    struct epoll_event ready[TCP_POLL_BATCH];
    int ready_count = epoll_wait(carrier->ready_fd, ready, (int)smaller(capacity, TCP_POLL_BATCH), 0);
    size_t count = 0;
    for (int i = 0; i < ready_count; i++) {
        struct tcp_pipe *pipe = ready[i].data.ptr;
        /* acquire: see tcp_pipe_publish */
        if (pipe && atomic_load_explicit(&pipe->is_published, memory_order_acquire))
            events[count++] = (struct pipe_event){&pipe->pipe, tcp_news_of(ready[i].events)};
    }
    return count;
}

/* False unless the connection lives and has bytes to deliver. One that was reset keeps its count of them for good. */
static bool tcp_pipe_is_sending(const struct pipe *pipe, struct tcp_info *info)
{
    int socket = tcp_pipe_of(pipe)->watch.fd, unacknowledged = 0;
    return ioctl(socket, SIOCOUTQ, &unacknowledged) == 0 && unacknowledged > 0 &&
           getsockopt(socket, IPPROTO_TCP, TCP_INFO, info, &(socklen_t){sizeof *info}) == 0 &&
           info->tcpi_state != TCP_CLOSE;
}

static bool tcp_is_sending(const struct path *path)
{
    struct tcp_info info;
    for (unsigned role = 0; role < PIPE_ROLES; role++)
        if (tcp_pipe_is_sending(path->pipes[role], &info)) return true;
    return false;
}

static int64_t tcp_silence(const struct path *path)
{
    uint64_t longest = 0;
    for (unsigned role = 0; role < PIPE_ROLES; role++) {
        struct tcp_info info;
        if (!tcp_pipe_is_sending(path->pipes[role], &info)) continue;
        /* One lost packet after a quiet time is no silence. Bytes that cannot leave at all, for want of a route or of a
         * window, are counted as probes; a host that is only slow to read answers each of those. */
        if (info.tcpi_retransmits < 2 && info.tcpi_probes < 2) continue;
        longest = larger(longest, smaller(info.tcpi_last_ack_recv, info.tcpi_last_data_recv));
    }
    return (int64_t)longest * MILLISECOND;
}

static int64_t tcp_quiet(const struct path *path)
{
    uint64_t shortest = UINT32_MAX;
    for (unsigned role = 0; role < PIPE_ROLES; role++) {
        struct tcp_info info;
        int socket = tcp_pipe_of(path->pipes[role])->watch.fd;
        if (getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}) == 0)
            shortest = smaller(shortest, smaller(info.tcpi_last_ack_recv, info.tcpi_last_data_recv));
    }
    return (int64_t)shortest * MILLISECOND;
}

const struct path_ops tcp_path_ops = {tcp_send, tcp_receive, tcp_is_sending, tcp_silence, tcp_quiet};
