/* Sockets at 127.0.0.1 that fail the test instead of returning an error. */
#include "launch/loopback.h"

#include "support/support.h"

#include <netinet/in.h>

static int open_socket(int port, struct sockaddr_in *address)
{
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    CHECK(fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0);
    *address = (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons((uint16_t)port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    return fd;
}

int loopback_listen(int port)
{
    struct sockaddr_in address;
    int fd = open_socket(port, &address);

    CHECK(bind(fd, (struct sockaddr *)&address, sizeof address) == 0 && listen(fd, SOMAXCONN) == 0);
    return fd;
}

int loopback_accept(int listener)
{
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

    CHECK(fd >= 0);
    return fd;
}

int loopback_try(int port)
{
    struct sockaddr_in address;
    int fd = open_socket(port, &address);

    if (connect(fd, (struct sockaddr *)&address, sizeof address) == 0) return fd;
    close(fd);
    return -1;
}

int loopback_call(int port)
{
    int fd;

    AWAIT((fd = loopback_try(port)) >= 0);
    return fd;
}

void loopback_send(int socket, const void *bytes, size_t size)
{
    CHECK_EQUAL(send(socket, bytes, size, MSG_NOSIGNAL), size);
}

size_t loopback_drain(int socket)
{
    char bytes[4096];
    size_t total = 0;

    for (ssize_t size; (size = recv(socket, bytes, sizeof bytes, 0)) > 0;) total += (size_t)size;
    close(socket);
    return total;
}

int loopback_count_callers(int port, size_t bytes)
{
    char command[96], line[1024];
    int count = 0;

    snprintf(command, sizeof command, "ss -HOtni state established sport = :%d", port);
    FILE *sockets = popen(command, "re");
    CHECK(sockets != NULL);
    while (fgets(line, sizeof line, sockets)) {
        const char *field = strstr(line, "bytes_received:");

        count += field && strtoul(strchr(field, ':') + 1, NULL, 10) >= bytes;
    }
    CHECK_EQUAL(pclose(sockets), 0);
    return count;
}
