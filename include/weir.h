/* Weir: messages between the threads of cooperating processes.
 *
 * Any thread may make any call at any time, until weir_close: when that begins, every other call on the runtime has
 * returned or is waiting, and no new one may begin. */
#ifndef WEIR_H
#define WEIR_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WEIR_API __attribute__((visibility("default")))

#define WEIR_VERSION "0.1.0"

#define WEIR_ANY_PEER (-1)      /* Such a receive outlives the loss of any peer. */
#define WEIR_ANY_TAG UINT64_MAX /* For receives; no message carries it. */
#define WEIR_FOREVER (-1)       /* Timeouts are nanoseconds. 0 makes progress once and does not block. */
#define WEIR_MAX_LANE 65535
#define WEIR_MAX_LENGTH ((UINT64_C(1) << 43) - 1) /* The longest message: 8 TiB less one byte. */
#define WEIR_MAX_CLIENTS 65536                    /* Peers outside the job, at one time. */
#define WEIR_ADDRESS_SIZE 320                     /* Room for what weir_address writes. */

typedef struct weir weir_t;           /* One runtime. A process may open several. */
typedef struct weir_lane weir_lane_t; /* A stream of messages with its own order, matching and priority. */
typedef struct weir_options weir_options_t;

/* The caller owns it and need not initialise it. It stays in place until the operation is *over*: until a wait has
 * reported its end. From then on, whatever the status, no thread or peer touches the request or the buffer. */
typedef struct {
    uint64_t opaque[40];
} weir_request_t;

typedef enum {
    WEIR_OK = 0,
    WEIR_ERR_TIMEOUT = 1,     /* The wait ran out and the operation goes on. Never an operation's own status. */
    WEIR_ERR_TRUNCATED = 2,   /* The buffer holds the message's start; result.length is its whole length. */
    WEIR_ERR_CANCELED = 3,    /* By weir_cancel or weir_close. */
    WEIR_ERR_PEER_LOST = 4,   /* The peer closed or died; weir_peer_status says which. */
    WEIR_ERR_INVALID = 5,     /* A bad argument or setting. */
    WEIR_ERR_ABORTED = 6,     /* The sender canceled a message that this receive had matched. */
    WEIR_ERR_NO_MEMORY = 7,   /* An allocation failed. */
    WEIR_ERR_SYSTEM = 8,      /* The system refused a descriptor, a mapping or a thread. */
    WEIR_ERR_UNREACHABLE = 9, /* The job did not assemble in time, or no allowed channel leads to the peer. */
} weir_status_t;

typedef enum { WEIR_PRIORITY_HIGH = 0, WEIR_PRIORITY_LOW = 1 } weir_priority_t;

/* For a receive, the message that it matched. For a send, or a receive that matched none, its own peer and tag; such
 * a receive's length is 0. */
typedef struct {
    int peer;
    uint64_t tag;
    size_t length;
    uint64_t reserved[3];
} weir_result_t;

/* ---- Errors ---- */

/* A short fixed phrase for a status. */
WEIR_API const char *weir_strerror(weir_status_t status);

/* The full reason why this thread's latest refused call was refused, with what to do about it: an open, a close, an
 * option or a bad argument. For an operation that ends with WEIR_ERR_PEER_LOST, ask weir_peer_status. The text lasts
 * until the thread's next call. */
WEIR_API const char *weir_last_error(void);

/* ---- Options ---- */

typedef enum { WEIR_LOG_ERROR = 1, WEIR_LOG_WARN = 2, WEIR_LOG_INFO = 3, WEIR_LOG_DEBUG = 4 } weir_log_level_t;

/* Gets one line, without a line end. It runs on any thread, on several at once, and must not call Weir. */
typedef void weir_log_sink_t(void *context, weir_log_level_t level, const char *line);

WEIR_API weir_status_t weir_options_create(weir_options_t **options);
WEIR_API void weir_options_destroy(weir_options_t *options);

/* Sets what a variable would: ("WEIR_POLL_RATIO", "8:4:1"), or ("poll_ratio", ...). A bad name or value is refused
 * here and changes nothing. One thread at a time may change an options object. */
WEIR_API weir_status_t weir_options_set(weir_options_t *options, const char *name, const char *value);

/* Sends the log to `sink` instead of standard error. WEIR_LOG still says how much. */
WEIR_API weir_status_t weir_options_set_log_sink(weir_options_t *options, weir_log_sink_t *sink, void *context);

/* Each rank gives `size` bytes at `mine`; all of them land at `all`, in the order of the ranks. Returns 0 if it worked.
 * Whoever can take part in it is trusted as a member of the job. */
typedef int weir_allgather_t(void *context, const void *mine, void *all, size_t size);

/* Makes the job from the caller's own group of processes, whatever launched them. weir_open calls `allgather` a few
 * times on the calling thread, as often on every rank, and never afterwards. */
WEIR_API weir_status_t weir_options_set_job(weir_options_t *options, int rank, int size, weir_allgather_t *allgather,
                                            void *context);

/* ---- The runtime ---- */

/* With NULL options: defaults and the WEIR_* variables; an option beats a variable. Joins the job that the launcher
 * started, under a deadline, or is a job of one without a launcher. Runtimes of the same name (an option) join each
 * other; unnamed ones pair in the order opened. The options may be destroyed afterwards. */
WEIR_API weir_status_t weir_open(const weir_options_t *options, weir_t **weir);

/* Cancels what is pending, wakes its waiters, and frees the runtime whatever it returns. It is no barrier. WEIR_OK:
 * every completed send reached its peer, or that peer had itself closed. What reached a peer can still be received
 * there after the sender has gone. A forked child cannot use its parent's runtime; closing it there is refused. */
WEIR_API weir_status_t weir_close(weir_t *weir, int64_t timeout_ns);

WEIR_API int weir_rank(const weir_t *weir);
WEIR_API int weir_size(const weir_t *weir);

/* Lends the calling thread to the runtime: it serves every lane that nobody attends, and sleeps while there is
 * nothing to do. WEIR_OK as soon as it has done some work; WEIR_ERR_TIMEOUT if none came in time; WEIR_ERR_CANCELED
 * if the runtime closed meanwhile. */
WEIR_API weir_status_t weir_progress(weir_t *weir, int64_t timeout_ns);

/* ---- Messages ---- */

/* Local and quick. What is sent on lane `id` (0 to WEIR_MAX_LANE) arrives on the peer's lane `id`, even one that it
 * opens later. Opening an id again gives the same lane, at its first priority; lanes live until weir_close. Any
 * threads may share a lane; a lane that one thread has to itself is fastest. */
WEIR_API weir_status_t weir_lane_open(weir_t *weir, unsigned id, weir_priority_t priority, weir_lane_t **lane);

/* Messages from one peer on one lane match in the order sent, receives in the order posted; a small one may still
 * finish before an earlier large one. A peer is a rank, the caller's own too. A small send normally ends without its
 * receive, but any send may wait for it. `result` may be NULL everywhere. */
WEIR_API weir_status_t weir_send(weir_lane_t *lane, int peer, uint64_t tag, const void *data, size_t length);
WEIR_API weir_status_t weir_recv(weir_lane_t *lane, int peer, uint64_t tag, void *buffer, size_t capacity,
                                 weir_result_t *result);

/* These never wait for a peer. WEIR_OK: the operation will end exactly once, with no further call. Otherwise it never
 * began, and the request holds the same error. */
WEIR_API weir_status_t weir_isend(weir_lane_t *lane, int peer, uint64_t tag, const void *data, size_t length,
                                  weir_request_t *request);
WEIR_API weir_status_t weir_irecv(weir_lane_t *lane, int peer, uint64_t tag, void *buffer, size_t capacity,
                                  weir_request_t *request);

/* From any thread. Returns the operation's status, and does so again if called again, even after weir_close. */
WEIR_API weir_status_t weir_wait(weir_request_t *request, int64_t timeout_ns, weir_result_t *result);

/* WEIR_ERR_TIMEOUT while any goes on; otherwise the error of the lowest index, or WEIR_OK. */
WEIR_API weir_status_t weir_wait_all(weir_request_t *requests, size_t count, int64_t timeout_ns);

/* Sends too; harmless once it has ended. It then ends soon, canceled or done; weir_wait says which. A canceled receive
 * takes no message, and a canceled send is never received as WEIR_OK. So over a network, a send whose every byte
 * has left must await its peer's word, for up to WEIR_PEER_TIMEOUT. */
WEIR_API weir_status_t weir_cancel(weir_request_t *request);

/* ---- Clients and servers ---- */

/* Admits clients at "host:port", "[::1]:port" or ":port" (every interface). Port 0 takes a free one, from
 * WEIR_TCP_PORTS if that is set; `port` (may be NULL) gets it. Clients prove WEIR_KEY. Without a key, only loopback is
 * allowed, and only this user gets in. */
WEIR_API weir_status_t weir_listen(weir_t *weir, const char *address, int *port);

/* Admits clients likewise, on every usable interface (without a key, on loopback), and gives one printable word that
 * leads to this runtime and to no other. It holds no secret. */
WEIR_API weir_status_t weir_address(weir_t *weir, char address[WEIR_ADDRESS_SIZE]);

/* Connects to "host:port", or to what weir_address gave. Each side gets a number for the other, from weir_size upwards
 * and never reused, that serves wherever a rank does. A runtime that is a peer already keeps its number, so two may
 * connect to each other. A negative timeout leaves the limit to WEIR_CONNECT_TIMEOUT. */
WEIR_API weir_status_t weir_connect(weir_t *weir, const char *address, int64_t timeout_ns, int *peer);

/* Hangs up on a peer, which is then lost to both sides; messages on their way may be lost too. When it returns, new
 * operations with that peer are refused, and its unreceived messages are dropped, also if it was lost already. */
WEIR_API weir_status_t weir_evict(weir_t *weir, int peer);

typedef enum {
    WEIR_EVENT_JOINED = 1, /* A client or a server; never a rank. It comes before any message from that peer. */
    WEIR_EVENT_LEFT = 2,   /* It closed its runtime, or was evicted here. */
    WEIR_EVENT_FAILED = 3, /* It died, vanished, evicted us, or could not be reached. */
    WEIR_EVENT_MISSED = 4, /* More than 2 * WEIR_MAX_CLIENTS events lay unread, and the oldest were dropped. */
} weir_event_kind_t;

typedef struct {
    weir_event_kind_t kind;
    int peer;
    uint64_t reserved[3];
} weir_event_t;

/* Takes the oldest event. Of a rank it tells only once contact has been tried. WEIR_ERR_TIMEOUT if none came in time;
 * WEIR_ERR_CANCELED if the runtime closed meanwhile. */
WEIR_API weir_status_t weir_next_event(weir_t *weir, int64_t timeout_ns, weir_event_t *event);

/* ---- Asking why ---- */

/* WEIR_OK, or the error that operations with this peer now end with. `text` (may be NULL) gets the path that the peer
 * uses, or the full reason for its loss. It makes no contact. */
WEIR_API weir_status_t weir_peer_status(weir_t *weir, int peer, char *text, size_t capacity);

typedef struct {
    const char *channel; /* "self", "sm", "ib" or "tcp" */
    char interface[16];  /* At this end. This and the figures are for a network only. */
    int is_up;           /* 0 once it has failed. */
    int carries_small;   /* Small messages take this path. */
    uint64_t bandwidth;  /* Bits a second: its weight when large messages are striped. */
    int64_t latency_ns;
    uint64_t small_bytes, large_bytes; /* Sent on it. */
    uint64_t reserved[4];
} weir_path_t;

/* One of the paths to a peer that is in contact. WEIR_ERR_INVALID past the last. */
WEIR_API weir_status_t weir_peer_path(weir_t *weir, int peer, size_t index, weir_path_t *path);

typedef struct {
    const char *name; /* "ib.sends"; it lasts until weir_close. */
    uint64_t value;
    uint64_t reserved[2];
} weir_counter_t;

/* One of the runtime's counters, as it stands. WEIR_ERR_INVALID past the last. */
WEIR_API weir_status_t weir_counter_at(const weir_t *weir, size_t index, weir_counter_t *counter);

/* How many callers this runtime's listeners have turned away. */
WEIR_API uint64_t weir_stray_count(const weir_t *weir);

/* The library owns these two, and may add fields at their ends. They last until weir_close. */
typedef struct {
    const char *name;    /* "WEIR_POLL_RATIO" */
    const char *value;   /* In effect, written as it could be typed. */
    const char *origin;  /* "default", "environment" or "option" */
    const char *initial; /* The default, or what it follows. */
    const char *allowed;
    const char *help;
} weir_setting_info_t;

typedef struct {
    const char *name;
    int available;
    const char *detail; /* How it will work on this host, or why it cannot. */
} weir_channel_info_t;

/* NULL past the last one. */
WEIR_API const weir_setting_info_t *weir_setting_at(const weir_t *weir, size_t index);
WEIR_API const weir_channel_info_t *weir_channel_at(const weir_t *weir, size_t index);

#ifdef __cplusplus
}
#endif

#endif
