/* "host:port" as people type it: a name, an IPv4 address, or an IPv6 address in brackets. */
#pragma once

#include <netdb.h>
#include <stdbool.h>
#include <weir.h>

struct endpoint {
    char host[256]; /* Empty for ":port" and "*:port". */
    unsigned port;
};

bool endpoint_parse(const char *text, struct endpoint *endpoint);

/* It may wait for a name server. An empty host gives the wildcard addresses. Give the list back with freeaddrinfo. */
weir_status_t endpoint_resolve(const struct endpoint *endpoint, struct addrinfo **list);
