/* Handles a device's asynchronous events. */
#include "channels/ib/link.h"

#include <errno.h>

static void ib_ports_fail(const struct ib_device *device, int port, const char *reason)
{
    ib_links_fail(device, port, reason);
    ib_contacts_review(device->ib);
}

static void ib_device_break(struct ib_device *device, const char *reason)
{
    if (!device->is_broken)
        log_write(device->ib->runtime->log, WEIR_LOG_WARN, "%s is no longer used: %s", device->context->device->name,
                  reason);
    device->is_broken = true;
    ib_ports_fail(device, IB_EVERY_PORT, reason);
}

static void ib_queue_pair_on_error(const struct ibv_qp *queue_pair, const char *reason)
{
    struct ib_link *link = queue_pair->qp_context;
    if (link->state != IB_LINK_RETIRED) ib_link_fail(link, reason);
}

static void ib_device_handle(struct ib_device *device, const struct ibv_async_event *event)
{
    switch (event->event_type) {
    case IBV_EVENT_PORT_ERR: ib_ports_fail(device, event->element.port_num, "the port went down"); break;
    case IBV_EVENT_LID_CHANGE: ib_ports_fail(device, event->element.port_num, "the port's LID changed"); break;
    case IBV_EVENT_PORT_ACTIVE:
    case IBV_EVENT_GID_CHANGE:
    case IBV_EVENT_PKEY_CHANGE:
    case IBV_EVENT_CLIENT_REREGISTER: ib_contacts_review(device->ib); break;

    case IBV_EVENT_QP_FATAL: ib_queue_pair_on_error(event->element.qp, "a queue pair failed"); break;
    case IBV_EVENT_QP_REQ_ERR: ib_queue_pair_on_error(event->element.qp, "the peer made an invalid request"); break;
    case IBV_EVENT_QP_ACCESS_ERR:
        ib_queue_pair_on_error(event->element.qp, "the peer reached for memory that is not lent to it");
        break;
    /* With a shared receive queue nothing is flushed, so this may be the only sign of the error state. */
    case IBV_EVENT_QP_LAST_WQE_REACHED: ib_queue_pair_on_error(event->element.qp, "a queue pair has stopped"); break;

    case IBV_EVENT_CQ_ERR: ib_device_break(device, "a completion queue failed"); break;
    case IBV_EVENT_SRQ_ERR: ib_device_break(device, "a shared receive queue failed"); break;
    case IBV_EVENT_DEVICE_FATAL: ib_device_break(device, "the device failed"); break;

    case IBV_EVENT_SRQ_LIMIT_REACHED: ib_stock_deepen(event->element.srq->srq_context); break;
    default: break;
    }
}

/* One at a time; the watch fires again if there are more. */
void ib_device_on_event(struct watch *watch)
{
    struct ib_device *device = container_of(watch, struct ib_device, events);
    struct channel_host *runtime = device->ib->runtime;
    struct ibv_async_event event;
    if (verbs.get_async_event(device->context, &event) != 0) {
        if (errno == EAGAIN || errno == EINTR) return;
        /* The descriptor of a device that was removed stays readable for ever. */
        runtime->unwatch(runtime, watch);
        ib_device_break(device, "the device is gone");
        return;
    }
    log_write(runtime->log, WEIR_LOG_DEBUG, "%s reports: %s", device->context->device->name,
              verbs.event_type_str(event.event_type));
    ib_device_handle(device, &event);
    verbs.ack_async_event(&event);
}
