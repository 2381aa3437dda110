/* Converts, classifies and prints addresses. */
#include "channels/tcp/address.h"

#include <arpa/inet.h>
#include <stdio.h>

struct tcp_address tcp_address_of_ipv4(in_addr_t host_order, uint16_t port)
{
    return (struct tcp_address){.ip.s6_addr32 = {0, 0, htonl(0xffff), htonl(host_order)}, .port = port};
}

struct tcp_address tcp_address_of(const struct sockaddr *socket_address)
{
    if (socket_address->sa_family == AF_INET) {
        const struct sockaddr_in *v4 = (const void *)socket_address;
        return tcp_address_of_ipv4(ntohl(v4->sin_addr.s_addr), ntohs(v4->sin_port));
    }
    const struct sockaddr_in6 *v6 = (const void *)socket_address;
    return (struct tcp_address){.ip = v6->sin6_addr, .scope = v6->sin6_scope_id, .port = ntohs(v6->sin6_port)};
}

socklen_t tcp_address_to_socket(const struct tcp_address *address, union tcp_sockaddr *socket_address)
{
    uint16_t port = htons(address->port);
    if (tcp_address_is_ipv4(address)) {
        socket_address->v4 =
            (struct sockaddr_in){.sin_family = AF_INET, .sin_port = port, .sin_addr = {address->ip.s6_addr32[3]}};
        return sizeof socket_address->v4;
    }
    socket_address->v6 = (struct sockaddr_in6){
        .sin6_family = AF_INET6, .sin6_port = port, .sin6_addr = address->ip, .sin6_scope_id = address->scope};
    return sizeof socket_address->v6;
}

struct tcp_address_text tcp_address_show(const struct tcp_address *address)
{
    bool is_ipv4 = tcp_address_is_ipv4(address);
    char ip[INET6_ADDRSTRLEN];
    inet_ntop(is_ipv4 ? AF_INET : AF_INET6, &address->ip.s6_addr32[is_ipv4 ? 3 : 0], ip, sizeof ip);
    struct tcp_address_text shown;
    if (address->port)
        snprintf(shown.text, sizeof shown.text, is_ipv4 ? "%s:%u" : "[%s]:%u", ip, address->port);
    else
        snprintf(shown.text, sizeof shown.text, "%s", ip);
    return shown;
}

bool tcp_address_is_loopback(const struct tcp_address *address)
{
    if (tcp_address_is_ipv4(address)) return address->ip.s6_addr[12] == IN_LOOPBACKNET;
    return IN6_IS_ADDR_LOOPBACK(&address->ip);
}

bool tcp_address_is_wildcard(const struct tcp_address *address)
{
    return tcp_address_is_ipv4(address) ? !address->ip.s6_addr32[3] : IN6_IS_ADDR_UNSPECIFIED(&address->ip);
}

bool tcp_address_is_within(const struct tcp_address *address, const struct in6_addr *network, unsigned prefix)
{
    /* ::/0 holds every mapped address, but whoever writes it means IPv6. */
    if (tcp_address_is_ipv4(address) != IN6_IS_ADDR_V4MAPPED(network)) return false;
    unsigned bytes = prefix / 8, bits = prefix % 8;
    return memcmp(&address->ip, network, bytes) == 0 &&
           (!bits || (address->ip.s6_addr[bytes] ^ network->s6_addr[bytes]) >> (8 - bits) == 0);
}
