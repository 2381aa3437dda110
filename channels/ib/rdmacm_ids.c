/* Makes and destroys rdmacm's event channel, ids and listeners. */
#include "channels/ib/rdmacm.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

enum { IB_LISTEN_BACKLOG = 1024 };

bool ib_rdmacm_check(int result, const char *call)
{
    if (result != 0) error_set(WEIR_ERR_SYSTEM, "%s: %m", call);
    return result == 0;
}

/* ---- Ids ---- */

struct ib_call *ib_call_create(struct ib_rdmacm *cm, struct link *list, struct rdma_cm_id *id)
{
    struct ib_call *call = calloc(1, sizeof *call);
    if (!call) return error_set(WEIR_ERR_NO_MEMORY, "out of memory"), NULL;
    if (!id && !ib_rdmacm_check(rdmacm.create_id(cm->channel, &id, call, RDMA_PS_TCP), "rdma_create_id"))
        return free(call), NULL;
    id->context = call;
    call->id = id;
    list_append(list, &call->link);
    return call;
}

void ib_call_destroy(struct ib_call *call)
{
    rdmacm.destroy_id(call->id);
    if (call->held) call->held->holders--;
    list_remove(&call->link);
    free(call);
}

/* A link-local address is scoped by the interface at this end, whichever end it belongs to. */
union ib_socket_address ib_socket_address_of(const struct ib_attempt *attempt, const struct ib_terminal *end,
                                             unsigned port)
{
    struct in6_addr ip;
    memcpy(&ip, end->gid.ip, sizeof ip);
    union ib_socket_address address;
    memset(&address, 0, sizeof address);
    if (IN6_IS_ADDR_V4MAPPED(&ip))
        address.ipv4 = (struct sockaddr_in){
            .sin_family = AF_INET, .sin_port = htons((uint16_t)port), .sin_addr.s_addr = ip.s6_addr32[3]};
    else
        address.ipv6 = (struct sockaddr_in6){.sin6_family = AF_INET6,
                                             .sin6_port = htons((uint16_t)port),
                                             .sin6_addr = ip,
                                             .sin6_scope_id = IN6_IS_ADDR_LINKLOCAL(&ip) ? attempt->near.gid.scope : 0};
    return address;
}

bool ib_id_fits(const struct rdma_cm_id *id, const struct ib_attempt *attempt)
{
    const char *wanted = attempt->laid->plan.device->context->device->name;
    const char *found = id->verbs ? id->verbs->device->name : "no device";
    if (strcmp(found, wanted) == 0 && id->port_num == attempt->near.number) return true;
    error_set(WEIR_ERR_UNREACHABLE, "the address of %s:%u leads rdmacm to %s:%u; check this host's routes and ARP",
              wanted, attempt->near.number, found, id->port_num);
    return false;
}

/* ---- Listeners ---- */

static unsigned ib_listener_port(const struct ib_call *listener)
{
    const struct rdma_addr *address = &listener->id->route.addr;
    return ntohs(address->src_addr.sa_family == AF_INET ? address->src_sin.sin_port : address->src_sin6.sin6_port);
}

static bool ib_listener_serves(const struct ib_call *listener, const struct ib_attempt *attempt)
{
    union ib_socket_address wanted = ib_socket_address_of(attempt, &attempt->near, 0);
    const struct rdma_addr *own = &listener->id->route.addr;
    if (own->src_addr.sa_family != wanted.any.sa_family || !ib_id_fits(listener->id, attempt)) return false;
    return wanted.any.sa_family == AF_INET ? own->src_sin.sin_addr.s_addr == wanted.ipv4.sin_addr.s_addr
                                           : IN6_ARE_ADDR_EQUAL(&own->src_sin6.sin6_addr, &wanted.ipv6.sin6_addr);
}

/* On iWARP a port is also one of TCP, and it may be the listen that finds it taken. */
unsigned ib_rdmacm_listen(struct ib_rdmacm *cm, const struct ib_attempt *attempt)
{
    list_for_each(link, &cm->listeners) {
        const struct ib_call *listener = container_of(link, struct ib_call, link);
        if (ib_listener_serves(listener, attempt)) return ib_listener_port(listener);
    }
    struct port_range range = cm->ib->runtime->config->tcp.ports;
    for (unsigned port = range.first; port <= range.last; port++) {
        struct ib_call *listener = ib_call_create(cm, &cm->listeners, NULL);
        if (!listener) return 0;
        union ib_socket_address address = ib_socket_address_of(attempt, &attempt->near, port);
        bool is_listening = ib_rdmacm_check(rdmacm.bind_addr(listener->id, &address.any), "rdma_bind_addr") &&
                            ib_rdmacm_check(rdmacm.listen(listener->id, IB_LISTEN_BACKLOG), "rdma_listen");
        bool is_taken = !is_listening && errno == EADDRINUSE;
        if (is_listening && ib_id_fits(listener->id, attempt)) return ib_listener_port(listener);
        ib_call_destroy(listener);
        if (!is_taken || !port) return 0;
    }
    error_set(WEIR_ERR_SYSTEM, "rdmacm finds every port of WEIR_TCP_PORTS (%u-%u) in use; widen it", range.first,
              range.last);
    return 0;
}

/* ---- The channel ---- */

struct ib_rdmacm *ib_rdmacm_open(struct ib_contacts *contacts)
{
    if (contacts->rdmacm) return contacts->rdmacm;
    const char *fault = rdmacm_load();
    if (fault) return error_set(WEIR_ERR_SYSTEM, "%s", fault), NULL;
    struct ib_rdmacm *cm = contacts->rdmacm = calloc(1, sizeof *cm);
    if (!cm) return error_set(WEIR_ERR_NO_MEMORY, "out of memory"), NULL;
    cm->ib = contacts->ib;
    list_init(&cm->listeners);
    list_init(&cm->orphans);
    cm->channel = rdmacm.create_event_channel();
    if (cm->channel) {
        cm->events = (struct watch){cm->channel->fd, ib_rdmacm_on_event};
        if (ib_rdmacm_check(fcntl(cm->events.fd, F_SETFL, O_NONBLOCK), "fcntl") &&
            cm->ib->runtime->watch(cm->ib->runtime, &cm->events) == WEIR_OK)
            return cm;
    } else {
        error_set(WEIR_ERR_SYSTEM, "rdma_create_event_channel: %m; is the module rdma_ucm loaded?");
    }
    ib_rdmacm_close(contacts);
    return NULL;
}

void ib_rdmacm_close(struct ib_contacts *contacts)
{
    struct ib_rdmacm *cm = contacts->rdmacm;
    if (!cm) return;
    list_for_each(link, &cm->listeners) ib_call_destroy(container_of(link, struct ib_call, link));
    list_for_each(link, &cm->orphans) ib_call_destroy(container_of(link, struct ib_call, link));
    if (cm->channel) {
        cm->ib->runtime->unwatch(cm->ib->runtime, &cm->events);
        rdmacm.destroy_event_channel(cm->channel);
    }
    free(cm);
    contacts->rdmacm = NULL;
}
