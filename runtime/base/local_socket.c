/* Abstract SOCK_SEQPACKET sockets, with credentials and descriptor passing. */
#include "runtime/base/local_socket.h"

#include <errno.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

union descriptor_message {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

static int local_open(const char *name, bool listens)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strnlen(name, sizeof address.sun_path - 1);
    memcpy(address.sun_path + 1, name, length);
    socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);

    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0) return -1;
    if (listens ? bind(fd, (struct sockaddr *)&address, size) == 0 && listen(fd, SOMAXCONN) == 0
                : connect(fd, (struct sockaddr *)&address, size) == 0)
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

int local_listen(const char *name)
{
    return local_open(name, true);
}

int local_connect(const char *name)
{
    return local_open(name, false);
}

int local_accept(int listener)
{
    return accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

bool local_is_same_user(int socket, pid_t *pid)
{
    struct ucred credentials = {0};
    socklen_t size = sizeof credentials;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &credentials, &size) != 0) return false;
    *pid = credentials.pid;
    return credentials.uid == geteuid();
}

bool local_send(int socket, const void *packet, size_t size, int descriptor)
{
    union descriptor_message control = {
        .header = {.cmsg_len = CMSG_LEN(sizeof descriptor), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &descriptor, sizeof descriptor);
    struct iovec body = {(void *)packet, size};
    struct msghdr message = {.msg_iov = &body, .msg_iovlen = 1};
    if (descriptor >= 0) message.msg_control = &control, message.msg_controllen = sizeof control;
    return sendmsg(socket, &message, MSG_NOSIGNAL) >= 0;
}

ssize_t local_receive(int socket, void *packet, size_t capacity, int *descriptor)
{
    union descriptor_message control;
    struct iovec body = {packet, capacity};
    /* CMSG_LEN leaves room for exactly one; the kernel closes any more. */
    struct msghdr message = {
        .msg_iov = &body, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = CMSG_LEN(sizeof *descriptor)};
    ssize_t size = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
    /* A peer that closed with packets of ours unread is reported once, ahead of what it had sent. */
    if (size < 0 && errno == ECONNRESET) size = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
    struct cmsghdr *header = size < 0 ? NULL : CMSG_FIRSTHDR(&message);
    *descriptor = -1;
    if (header && header->cmsg_type == SCM_RIGHTS) memcpy(descriptor, CMSG_DATA(header), sizeof *descriptor);
    return size;
}

void local_close(int socket)
{
    if (socket < 0) return;
    shutdown(socket, SHUT_RDWR);
    close(socket);
}
