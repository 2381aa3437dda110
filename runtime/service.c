/* The calls for clients and servers. Each has the event thread do its work. */
#include "runtime/service.h"

#include "runtime/trunk/network.h"

struct service_call {
    struct weir *weir;
    const char *address;
    char *own_address;
    int port, peer;
    struct visit visit;
    struct answer answer;
};

static struct carrier *service_carrier(const struct service_call *call)
{
    return call->weir->network->carrier;
}

static weir_status_t service_check(const struct weir *weir, bool has_arguments, const char *name)
{
    if (!weir || !has_arguments) return error_set(WEIR_ERR_INVALID, "%s was given NULL", name), WEIR_ERR_INVALID;
    if (weir->channel_reports[CHANNEL_TCP].info.available) return WEIR_OK;
    return error_set(WEIR_ERR_UNREACHABLE, "%s needs the tcp channel, but %s", name,
                     weir->channel_reports[CHANNEL_TCP].detail);
}

static weir_status_t service_listen(void *argument)
{
    struct service_call *call = argument;
    return service_carrier(call)->ops->listen(service_carrier(call), call->address, &call->port);
}

weir_status_t weir_listen(weir_t *weir, const char *address, int *port)
{
    struct service_call call = {.weir = weir, .address = address};
    weir_status_t status = service_check(weir, address, "weir_listen");
    if (status == WEIR_OK) status = event_call(weir, service_listen, &call);
    if (port) *port = status == WEIR_OK ? call.port : 0;
    return status;
}

static weir_status_t service_address(void *argument)
{
    struct service_call *call = argument;
    return service_carrier(call)->ops->address(service_carrier(call), call->own_address);
}

weir_status_t weir_address(weir_t *weir, char address[WEIR_ADDRESS_SIZE])
{
    if (address) address[0] = '\0';
    struct service_call call = {.weir = weir, .own_address = address};
    weir_status_t status = service_check(weir, address, "weir_address");
    return status == WEIR_OK ? event_call(weir, service_address, &call) : status;
}

static void service_visit_ends(struct visit *visit, weir_status_t status, int peer, const char *reason)
{
    struct service_call *call = container_of(visit, struct service_call, visit);
    call->peer = peer;
    answer_give(&call->answer, status, reason);
}

static weir_status_t service_visit(void *argument)
{
    struct service_call *call = argument;
    if (runtime_is_closing(call->weir)) return error_set(WEIR_ERR_CANCELED, "the runtime has closed");
    service_carrier(call)->ops->visit(service_carrier(call), &call->visit);
    return WEIR_OK;
}

weir_status_t weir_connect(weir_t *weir, const char *address, int64_t timeout_ns, int *peer)
{
    if (peer) *peer = INT_MIN; /* Not -1, which would receive from anyone. */
    weir_status_t status = service_check(weir, address && peer, "weir_connect");
    if (status != WEIR_OK) return status;
    runtime_enter(weir);
    int64_t timeout = timeout_ns < 0 ? weir->settings.channel.connect_timeout : timeout_ns;
    struct service_call call = {
        .weir = weir, .visit = {.deadline = deadline_after(clock_now(), timeout), .on_end = service_visit_ends}};
    status = service_carrier(&call)->ops->resolve(service_carrier(&call), address, &call.visit.card);
    if (status == WEIR_OK) status = event_call(weir, service_visit, &call);
    if (status == WEIR_OK) status = answer_await(&call.answer);
    if (status == WEIR_OK) *peer = call.peer;
    return runtime_leave(weir, status);
}

static weir_status_t service_evict(void *argument)
{
    struct service_call *call = argument;
    peer_evict(call->weir, call->peer);
    return WEIR_OK;
}

weir_status_t weir_evict(weir_t *weir, int peer)
{
    weir_status_t status = peer_check(weir, peer);
    if (status != WEIR_OK) return status;
    if (peer == weir->host.rank) return error_set(WEIR_ERR_INVALID, "peer %d is this runtime itself", peer);
    return event_call(weir, service_evict, &(struct service_call){.weir = weir, .peer = peer});
}

uint64_t weir_stray_count(const weir_t *weir)
{
    return weir ? weir->launch.strays + (weir->network ? weir->network->carrier->strays : 0) : 0;
}

static weir_status_t service_stop(void *carrier)
{
    ((struct carrier *)carrier)->ops->withdraw(carrier);
    return WEIR_OK;
}

void service_withdraw(struct weir *weir)
{
    if (weir->network && weir->event.is_running) event_call(weir, service_stop, weir->network->carrier);
}
