/* Making contact with a peer, and noticing that it has gone. All of it runs on the event thread.
 *
 * The dialer says HELLO with its segment, the other answers in kind, and the dialer says READY. So neither side sends a
 * frame before the other has mapped its cells. When both dial at once, the lower rank's call stands. The socket stays
 * open to tell of a close or an exec. A pidfd tells of a death, because a forked child keeps the socket open. */
#include "channels/sm/attach.h"
#include "runtime/base/error.h"
#include "runtime/base/list.h"
#include "runtime/base/local_socket.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/timerfd.h>

enum { SM_PROTOCOL = 1, RANK_UNKNOWN = -1 };
enum greeting_kind { SAY_HELLO = 1, SAY_READY, SAY_GOODBYE, SAY_SEVERED };
enum contact_state {
    CONTACT_REDIAL, /* The peer's backlog was full. */
    CONTACT_DIALED, /* Awaits HELLO, as does the next. */
    CONTACT_ACCEPTED,
    CONTACT_ANSWERED, /* Awaits READY. */
    CONTACT_UP,
    CONTACT_IGNORED, /* Our own call stands, or we have severed this one. Awaits the hang-up. */
};

struct greeting {
    uint32_t protocol, kind;
    int32_t rank, pid;
    uint64_t probe_address, probe_value;
    struct segment_shape shape;
};

struct contact {
    struct link link;
    struct sm *sm;
    struct watch socket, process;
    enum contact_state state;
    int rank;
    pid_t pid;
    struct card card;
};

struct contacts {
    struct sm *sm;
    struct watch listener, timer;
    bool is_listening, has_warned;
    struct link all;
    struct standing {
        struct contact *contact;
        bool is_down;
    } ranks[];
};

static void contact_on_socket(struct watch *watch);
static void contact_on_death(struct watch *watch);

static struct contact *contact_create(struct sm *sm, int rank)
{
    struct contact *contact = malloc(sizeof *contact);
    if (!contact) return NULL;
    *contact =
        (struct contact){.sm = sm, .socket = {-1, contact_on_socket}, .process = {-1, contact_on_death}, .rank = rank};
    list_append(&sm->contacts->all, &contact->link);
    return contact;
}

static void contact_destroy(struct contact *contact)
{
    struct channel_host *host = contact->sm->host;
    if (contact->socket.fd >= 0) host->unwatch(host, &contact->socket);
    local_close(contact->socket.fd);
    if (contact->process.fd >= 0) host->unwatch(host, &contact->process), close(contact->process.fd);
    list_remove(&contact->link);
    free(contact);
}

static bool contact_say(struct contact *contact, enum greeting_kind kind)
{
    struct sm *sm = contact->sm;
    struct greeting greeting;
    memset(&greeting, 0, sizeof greeting);
    greeting.protocol = SM_PROTOCOL;
    greeting.kind = kind;
    greeting.rank = sm->host->rank;
    greeting.pid = getpid();
    greeting.probe_address = (uintptr_t)&sm->probe_word;
    greeting.probe_value = sm->probe_word;
    greeting.shape = sm->segment.shape;
    return local_send(contact->socket.fd, &greeting, sizeof greeting, kind == SAY_HELLO ? sm->segment_fd : -1);
}

static void rank_goes_down(struct sm *sm, int rank, const char *reason)
{
    struct standing *standing = &sm->contacts->ranks[rank];
    if (standing->is_down) return;
    standing->is_down = true;
    const struct sm_peer *peer = sm_peer_at(sm, rank);
    sm->host->peer_down(sm->host, rank, peer && peer->has_closed ? PARTING_LEFT : PARTING_FAILED, reason);
}

/* The other end has closed or died, or contact failed before any frame could pass. */
static void contact_end(struct contact *contact, const char *reason)
{
    struct sm *sm = contact->sm;
    int rank = contact->rank;
    bool stands = rank != RANK_UNKNOWN && sm->contacts->ranks[rank].contact == contact;
    contact_destroy(contact);
    if (!stands) return;
    sm->contacts->ranks[rank].contact = NULL;
    struct sm_peer *peer = sm_peer_at(sm, rank);
    if (peer) peer->has_left = true;
    rank_goes_down(sm, rank, reason);
    if (peer) fifos_forget(sm, peer);
}

static void contact_fail(struct contact *contact, const char *what)
{
    bool is_hang_up = errno == ECONNREFUSED || errno == EPIPE || errno == ECONNRESET || errno == ESRCH;
    char reason[ERROR_TEXT_SIZE];
    snprintf(reason, sizeof reason, "contact failed: cannot %s: %m", what);
    if (!is_hang_up) log_write(contact->sm->host->log, WEIR_LOG_WARN, "%s", reason);
    contact_end(contact, is_hang_up ? "it had closed or died before contact was made" : reason);
}

static void contact_sever(struct contact *contact, const char *reason)
{
    struct sm_peer *peer = sm_peer_at(contact->sm, contact->rank);
    peer->is_severed = peer->missed_frames = true;
    contact->state = CONTACT_IGNORED;
    rank_goes_down(contact->sm, contact->rank, reason);
}

/* With its socket connected: checks who is there, and watches both the socket and the process. */
static bool contact_watch(struct contact *contact)
{
    struct channel_host *host = contact->sm->host;
    if (!local_is_same_user(contact->socket.fd, &contact->pid)) return errno = EACCES, false;
    if (contact->pid) {
        contact->process.fd = (int)syscall(SYS_pidfd_open, contact->pid, 0);
        /* Where the call is refused, as by an old seccomp profile, the socket alone has to tell. */
        if (contact->process.fd < 0 && errno != ENOSYS && errno != EPERM) return false;
    }
    return host->watch(host, &contact->socket) == WEIR_OK &&
           (contact->process.fd < 0 || host->watch(host, &contact->process) == WEIR_OK);
}

static weir_status_t contact_attach(struct contact *contact, const struct greeting *hello, int fd)
{
    struct sm *sm = contact->sm;
    if (hello->protocol != SM_PROTOCOL)
        return error_set(WEIR_ERR_INVALID, "it speaks protocol %" PRIu32 ", and this process %d", hello->protocol,
                         SM_PROTOCOL);
    if (fd < 0) return error_set(WEIR_ERR_SYSTEM, "no descriptor was free for its shared memory; raise ulimit -n");
    struct sm_peer *peer = allocate_lines(sizeof *peer);
    if (!peer) return error_set(WEIR_ERR_NO_MEMORY, "out of memory");
    weir_status_t status = segment_map(hello->shape, fd, &peer->segment);
    if (status != WEIR_OK) return free(peer), status;

    peer->rank = contact->rank;
    peer->pid = contact->pid == hello->pid ? contact->pid : 0;
    if (sm->host->config->sm.copy != SM_COPY_PIPELINE) attach_probe(peer, hello->probe_address, hello->probe_value);
    atomic_store_explicit(&sm->peers[contact->rank], peer, memory_order_release);
    return WEIR_OK;
}

/* Decides whether an incoming call becomes the one that stands for its rank. */
static bool contact_takes_rank(struct contact *contact, int rank)
{
    struct sm *sm = contact->sm;
    struct standing *standing = &sm->contacts->ranks[rank];
    if (standing->contact) {
        if (rank > sm->host->rank || sm_peer_at(sm, rank)) return false;
        contact_destroy(standing->contact);
    }
    standing->contact = contact;
    contact->rank = rank;
    return true;
}

static void contact_comes_up(struct contact *contact)
{
    contact->state = CONTACT_UP;
    contact->sm->host->peer_up(contact->sm->host, contact->rank);
}

/* These two return false once the contact is destroyed. */
static bool contact_hears_hello(struct contact *contact, const struct greeting *hello, int fd)
{
    struct sm *sm = contact->sm;
    bool is_caller = contact->state == CONTACT_DIALED;
    bool is_member = hello->rank >= 0 && hello->rank < sm->host->size && hello->rank != sm->host->rank;
    if (!is_member || sm->contacts->ranks[hello->rank].is_down || (is_caller && hello->rank != contact->rank))
        return contact_end(contact, "another process answered at its address"), false;
    if (!is_caller && !contact_takes_rank(contact, hello->rank)) {
        contact->state = CONTACT_IGNORED;
        return true;
    }
    if (contact_attach(contact, hello, fd) != WEIR_OK) return contact_end(contact, weir_last_error()), false;
    if (!contact_say(contact, is_caller ? SAY_READY : SAY_HELLO)) return contact_fail(contact, "greet it"), false;
    if (is_caller)
        contact_comes_up(contact);
    else
        contact->state = CONTACT_ANSWERED;
    return true;
}

static bool contact_hears(struct contact *contact, const struct greeting *greeting, int fd)
{
    bool awaits_hello = contact->state == CONTACT_DIALED || contact->state == CONTACT_ACCEPTED;
    if (greeting->kind == SAY_HELLO && awaits_hello) return contact_hears_hello(contact, greeting, fd);
    if (greeting->kind == SAY_READY && contact->state == CONTACT_ANSWERED) contact_comes_up(contact);
    if (greeting->kind == SAY_SEVERED && contact->state == CONTACT_UP)
        contact_sever(contact, "it gave up on this process; its log says why");
    if (greeting->kind != SAY_GOODBYE) return true;
    if (contact->state == CONTACT_UP) sm_peer_at(contact->sm, contact->rank)->has_closed = true;
    return contact_end(contact, "it closed its runtime"), false;
}

/* Hears all that was said, so that a goodbye counts even if the process has since ended. */
static void contact_listen(struct contact *contact, bool has_died)
{
    for (;;) {
        struct greeting greeting = {0};
        int fd;
        ssize_t size = local_receive(contact->socket.fd, &greeting, sizeof greeting, &fd);
        if (size < 0 && errno == EAGAIN && !has_died) return;
        if (size <= 0) break;
        bool lives = contact_hears(contact, &greeting, fd);
        if (fd >= 0) close(fd);
        if (!lives) return;
    }
    char reason[ERROR_TEXT_SIZE];
    snprintf(reason, sizeof reason, "its process (%d) %s", contact->pid,
             contact->state == CONTACT_UP ? "died, or left without weir_close" : "ended or hung up during contact");
    contact_end(contact, reason);
}

static void contact_on_socket(struct watch *watch)
{
    contact_listen(container_of(watch, struct contact, socket), false);
}

static void contact_on_death(struct watch *watch)
{
    contact_listen(container_of(watch, struct contact, process), true);
}

static void contacts_retry_soon(struct contacts *contacts)
{
    timerfd_settime(contacts->timer.fd, 0, &(struct itimerspec){.it_value = timespec_of(5 * MILLISECOND)}, NULL);
}

static void contact_dial(struct contact *contact)
{
    contact->socket.fd = local_connect(contact->card.bytes);
    contact->state = contact->socket.fd < 0 ? CONTACT_REDIAL : CONTACT_DIALED;
    if (contact->socket.fd < 0 && errno == EAGAIN)
        contacts_retry_soon(contact->sm->contacts);
    else if (contact->socket.fd < 0 || !contact_watch(contact) || !contact_say(contact, SAY_HELLO))
        contact_fail(contact, "call it");
}

void sm_connect(struct channel *channel, int rank, const struct card *card)
{
    struct sm *sm = sm_of(channel);
    struct standing *standing = &sm->contacts->ranks[rank];
    if (standing->contact || standing->is_down) return;
    standing->contact = contact_create(sm, rank);
    if (!standing->contact) {
        rank_goes_down(sm, rank, "no memory to make contact");
        return;
    }
    memcpy(standing->contact->card.bytes, card->bytes, sizeof card->bytes - 1);
    contact_dial(standing->contact);
}

void sm_drop(struct channel *channel, int rank, const char *reason)
{
    struct sm *sm = sm_of(channel);
    struct contact *contact = sm->contacts->ranks[rank].contact;
    if (contact && contact->state == CONTACT_ANSWERED) contact->state = CONTACT_UP; /* It may be sending already. */
    if (!contact) {
        rank_goes_down(sm, rank, reason);
    } else if (contact->state == CONTACT_UP) {
        contact_say(contact, SAY_SEVERED);
        contact_sever(contact, reason);
    } else if (contact->state != CONTACT_IGNORED) {
        contact_end(contact, reason);
    }
}

static void contacts_on_timer(struct watch *watch)
{
    struct contacts *contacts = container_of(watch, struct contacts, timer);
    struct channel_host *host = contacts->sm->host;
    uint64_t expirations;
    if (read(watch->fd, &expirations, sizeof expirations) < 0) return;
    if (!contacts->is_listening) contacts->is_listening = host->watch(host, &contacts->listener) == WEIR_OK;
    if (!contacts->is_listening) contacts_retry_soon(contacts);
    list_for_each(link, &contacts->all) {
        struct contact *contact = container_of(link, struct contact, link);
        if (contact->state == CONTACT_REDIAL) contact_dial(contact);
    }
}

static void contacts_on_call(struct watch *watch)
{
    struct contacts *contacts = container_of(watch, struct contacts, listener);
    struct channel_host *host = contacts->sm->host;
    int fd = local_accept(watch->fd);
    if (fd < 0 && (errno == EAGAIN || errno == ECONNABORTED)) return;
    if (fd < 0) {
        /* The call stays in the backlog until a descriptor is free. */
        if (!contacts->has_warned) log_write(host->log, WEIR_LOG_WARN, "a peer's call must wait: %m; raise ulimit -n");
        contacts->has_warned = true;
        host->unwatch(host, watch);
        contacts->is_listening = false;
        contacts_retry_soon(contacts);
        return;
    }
    struct contact *contact = contact_create(contacts->sm, RANK_UNKNOWN);
    if (!contact) {
        local_close(fd);
        return;
    }
    contact->socket.fd = fd;
    contact->state = CONTACT_ACCEPTED;
    if (!contact_watch(contact)) contact_fail(contact, "take a call");
}

weir_status_t contacts_open(struct sm *sm)
{
    struct channel_host *host = sm->host;
    struct contacts *contacts = calloc(1, sizeof *contacts + (size_t)host->size * sizeof contacts->ranks[0]);
    if (!contacts) return error_set(WEIR_ERR_NO_MEMORY, "no memory for %d peers", host->size);
    sm->contacts = contacts;
    contacts->sm = sm;
    contacts->listener = (struct watch){-1, contacts_on_call};
    contacts->timer = (struct watch){-1, contacts_on_timer};
    list_init(&contacts->all);

    uint64_t random[2];
    if (getentropy(random, sizeof random) != 0) return error_set(WEIR_ERR_SYSTEM, "cannot get random bytes: %m");
    sm->probe_word = random[0];
    snprintf(sm->channel.card.bytes, sizeof sm->channel.card.bytes, "weir-sm/%016" PRIx64, random[1]);
    contacts->listener.fd = local_listen(sm->channel.card.bytes);
    if (contacts->listener.fd < 0) return error_set(WEIR_ERR_SYSTEM, "cannot listen for local peers: %m");
    contacts->timer.fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    if (contacts->timer.fd < 0) return error_set(WEIR_ERR_SYSTEM, "cannot create a timer: %m");
    contacts->is_listening = true;
    weir_status_t status = host->watch(host, &contacts->timer);
    return status == WEIR_OK ? host->watch(host, &contacts->listener) : status;
}

void contacts_close(struct sm *sm)
{
    struct contacts *contacts = sm->contacts;
    if (!contacts) return;
    if (contacts->listener.fd >= 0) {
        /* A forked child may keep the listener, so refuse new calls and hang up on those that wait. */
        shutdown(contacts->listener.fd, SHUT_RDWR);
        for (int fd; (fd = local_accept(contacts->listener.fd)) >= 0;) local_close(fd);
        close(contacts->listener.fd);
    }
    if (contacts->timer.fd >= 0) close(contacts->timer.fd);
    list_for_each(link, &contacts->all) {
        struct contact *contact = container_of(link, struct contact, link);
        if (contact->socket.fd >= 0) contact_say(contact, SAY_GOODBYE);
        contact_destroy(contact);
    }
    free(contacts);
}
