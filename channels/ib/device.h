/* An open device, and what the links on it share. Its context is this runtime's own, so its events come here. */
#pragma once

#include "channels/ib/ib.h"
#include "channels/ib/pool.h"
#include "runtime/base/table.h"

LOCK_ROLE(IB_STOCK_LOCK);

/* Buffers for sending begin at a slot's size, and double from shelf to shelf. */
enum { IB_SLOT_SIZE = 256, IB_RING_SLOTS = 64, IB_SEND_SHELVES = 13 };

/* A shared receive queue, kept full. It is the context of its ibv_srq. */
struct ib_stock {
    struct ib_device *device;
    struct ibv_srq *queue; /* NULL until a link needs it. */
    struct ib_shelf *shelf;
    uint32_t capacity;
    uint64_t promised; /* What all its senders together may fill. */
    struct mutex lock;
    uint32_t posted GUARDED_BY(IB_STOCK_LOCK), target GUARDED_BY(IB_STOCK_LOCK);
    int64_t empty_since GUARDED_BY(IB_STOCK_LOCK); /* When a review first found it so; or 0. */
};

/* A completion queue for pipes of one role. Overflow would be fatal, so each queue pair reserves its share. */
struct ib_completions {
    struct link link;
    struct ibv_cq *queue;
    enum pipe_role role;
    unsigned unreserved;
    bool is_armed;
};

struct ib_device {
    struct link link;
    struct ib *ib;
    struct ibv_context *context;
    struct ibv_device_attr limits;
    struct ib_tuning tuning; /* Queues are marked shared only if the device can share them. */
    unsigned frame_queues;   /* How many of them, from the first, serve frames. The last serves bulk. */
    bool is_broken;          /* By a fatal event. It gets no new link. */
    bool is_inline_probed;   /* `tuning` then has what the device takes. */
    struct watch events;

    /* From its first link on. */
    struct ib_pool pool;
    struct ibv_comp_channel *channel;
    struct watch wakeups;
    struct ib_shelf receive_shelves[IB_QUEUES_MAX], send_shelves[IB_SEND_SHELVES], ring_shelf;
    struct ib_stock stocks[PIPE_ROLES][IB_QUEUES_MAX];
    struct link completions;                           /* Added to under the poll lock. */
    struct table queue_pairs GUARDED_BY(IB_POLL_LOCK); /* By number. */
};

/* ---- device.c ---- */

/* One that cannot be opened is left out. False, with error_set, if that leaves none. */
bool ib_devices_open(struct ib *ib);
void ib_devices_close(struct ib *ib);
/* NULL if none of that name is open. */
struct ib_device *ib_device_named(const struct ib *ib, const char *name);
/* Before each link. */
weir_status_t ib_device_prepare(struct ib_device *device);
/* NULL with error_set. */
struct ib_completions *ib_completions_reserve(struct ib_device *device, enum pipe_role role, unsigned share);
/* Says "cannot `deed`", with errno. */
COLD weir_status_t ib_refused(const struct ib_device *device, const char *deed);
/* About how much memory the first link on such a device locks. */
size_t ib_locked_memory_needed(const struct ib_tuning *tuning, size_t frame_size);

/* ---- stock.c ---- */

/* For one more sender. */
weir_status_t ib_stock_attach(struct ib_stock *stock, const struct ib_queue *queue, uint32_t promised);
/* Any thread: one of its buffers has been filled. False if it is left with none. */
bool ib_stock_replace(struct ib_stock *stock);
/* Any thread: that buffer has been read. */
void ib_stock_return(struct ib_buffer *buffer);
/* A sender has gone. If its link `has_failed`, it may have taken a half-filled buffer with it: not every provider
 * completes that. */
void ib_stock_detach(struct ib_stock *stock, uint32_t promised, bool has_failed);
/* Tries to fill it. For how long it has been empty, or negative if it is not. */
int64_t ib_stock_review(struct ib_stock *stock, int64_t now);
/* At IBV_EVENT_SRQ_LIMIT_REACHED. */
void ib_stock_deepen(struct ib_stock *stock);

/* ---- events.c ---- */

/* For `events`: handles what the device's descriptor of asynchronous events has. That descriptor does not block. */
void ib_device_on_event(struct watch *watch);
