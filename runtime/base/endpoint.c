/* Reading and resolving "host:port". */
#include "runtime/base/endpoint.h"

#include "runtime/base/error.h"
#include "runtime/base/escape.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ENDPOINT_SPACES " \t\r\n"

bool endpoint_parse(const char *text, struct endpoint *endpoint)
{
    text += strspn(text, ENDPOINT_SPACES);
    bool is_bracketed = *text == '[';
    const char *host = text + is_bracketed;
    size_t length = strcspn(host, is_bracketed ? "]" ENDPOINT_SPACES : ":" ENDPOINT_SPACES);
    const char *colon = is_bracketed ? "]:" : ":";
    if (length >= sizeof endpoint->host || strncmp(host + length, colon, strlen(colon)) != 0) return false;

    const char *port = host + length + strlen(colon);
    size_t digits = strspn(port, "0123456789");
    if (!digits || digits > 5 || port[digits + strspn(port + digits, ENDPOINT_SPACES)]) return false;
    snprintf(endpoint->host, sizeof endpoint->host, "%.*s", length == 1 && *host == '*' ? 0 : (int)length, host);
    endpoint->port = (unsigned)strtoul(port, NULL, 10);
    return endpoint->port <= UINT16_MAX && !escape_is_needed(endpoint->host);
}

weir_status_t endpoint_resolve(const struct endpoint *endpoint, struct addrinfo **list)
{
    char port[8];
    snprintf(port, sizeof port, "%u", endpoint->port);
    struct addrinfo hints = {.ai_flags = AI_PASSIVE | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    int error = getaddrinfo(endpoint->host[0] ? endpoint->host : NULL, port, &hints, list);
    if (!error) return WEIR_OK;
    return error_set(WEIR_ERR_UNREACHABLE, "cannot find the host %s: %s", endpoint->host, gai_strerror(error));
}
