/* One type for IPv4 and IPv6 addresses, and its ways to and from sockets and text. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <string.h>

enum { TCP_ADDRESS_TEXT_SIZE = INET6_ADDRSTRLEN + sizeof "[]:65535" };

struct tcp_address {
    struct in6_addr ip; /* IPv4 is mapped into IPv6. */
    uint32_t scope;     /* For a link-local address, the index of an interface of this host; 0 if unknown. */
    uint16_t port;
    bool is_stated; /* A person gave it, so it is tried first and as it stands. */
};

union tcp_sockaddr {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* Small enough to return, so that it can be an argument of printf. */
struct tcp_address_text {
    char text[TCP_ADDRESS_TEXT_SIZE];
};

struct tcp_address tcp_address_of(const struct sockaddr *socket_address);
struct tcp_address tcp_address_of_ipv4(in_addr_t host_order, uint16_t port);
socklen_t tcp_address_to_socket(const struct tcp_address *address, union tcp_sockaddr *socket_address);

/* Without the port if that is 0. */
struct tcp_address_text tcp_address_show(const struct tcp_address *address);

bool tcp_address_is_loopback(const struct tcp_address *address);
bool tcp_address_is_wildcard(const struct tcp_address *address);
bool tcp_address_is_within(const struct tcp_address *address, const struct in6_addr *network, unsigned prefix);

static inline bool tcp_address_is_ipv4(const struct tcp_address *address)
{
    return IN6_IS_ADDR_V4MAPPED(&address->ip);
}

static inline bool tcp_address_is_link_local(const struct tcp_address *address)
{
    return IN6_IS_ADDR_LINKLOCAL(&address->ip);
}

/* Whatever their ports. */
static inline bool tcp_address_is_same(const struct tcp_address *one, const struct tcp_address *other)
{
    return IN6_ARE_ADDR_EQUAL(&one->ip, &other->ip) && one->scope == other->scope;
}
