/* Greetings, keys and authenticated memos on a connection at WEIR_ROOT. */
#include "runtime/launch/line.h"

#include "runtime/base/escape.h"
#include "runtime/base/local_socket.h"
#include "runtime/base/memory.h"

#include <endian.h>
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

/* They differ, so that an echo is no greeting: TCP can connect a caller to itself. */
static const char line_magics[2][16] = {[LINE_OF_CALLER] = "weir/1 calling\n", [LINE_OF_ROOT] = "weir/1 is root\n"};

_Static_assert(sizeof(struct memo) == 8 + MEETING_ENTRY_MAX + crypto_auth_BYTES, "no padding on the wire");

weir_status_t lines_prepare(void)
{
    return sodium_init() >= 0 ? WEIR_OK : error_set(WEIR_ERR_SYSTEM, "libsodium cannot start");
}

static void line_write(struct line *line, const void *bytes, size_t size, int64_t deadline)
{
    for (size_t sent = 0; sent < size;) {
        ssize_t part = send(line->socket, (const char *)bytes + sent, size - sent, MSG_NOSIGNAL);
        if (part >= 0) {
            sent += (size_t)part;
        } else if (errno != EAGAIN || !meeting_await(line->socket, POLLOUT, deadline)) {
            shutdown(line->socket, SHUT_RDWR); /* Nothing may follow half a memo. */
            return;
        }
    }
}

void line_open(struct line *line, int socket, enum line_side side, const char *secret)
{
    *line = (struct line){.socket = socket, .side = side, .secret = secret};
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    struct line_greeting *own = &line->greetings[side];
    memcpy(own->magic, line_magics[side], sizeof own->magic);
    randombytes_buf(own->nonce, sizeof own->nonce);
    line_write(line, own, sizeof *own, 0);
}

void line_close(struct line *line)
{
    local_close(line->socket);
    line->socket = -1;
    sodium_memzero(line->keys, sizeof line->keys);
}

static void line_derive_keys(struct line *line)
{
    uint8_t key[crypto_generichash_KEYBYTES];
    crypto_generichash(key, sizeof key, (const uint8_t *)line->secret, strlen(line->secret), NULL, 0);
    crypto_generichash((uint8_t *)line->keys, sizeof line->keys, (const uint8_t *)line->greetings,
                       sizeof line->greetings, key, sizeof key);
    sodium_memzero(key, sizeof key);
}

/* LINE_MEMO once all `size` bytes are there. */
static enum line_news line_fill(struct line *line, void *bytes, size_t size)
{
    ssize_t part = recv(line->socket, (char *)bytes + line->filled, size - line->filled, 0);
    if (part <= 0) return part < 0 && errno == EAGAIN ? LINE_SILENT : LINE_CLOSED;
    line->filled += (size_t)part;
    if (line->filled < size) return LINE_SILENT;
    line->filled = 0;
    return LINE_MEMO;
}

static enum line_news line_read_greeting(struct line *line)
{
    struct line_greeting *greeting = &line->greetings[!line->side];
    enum line_news news = line_fill(line, greeting, sizeof *greeting);
    /* A stray shows at its first wrong byte. */
    size_t known = news == LINE_MEMO ? sizeof greeting->magic : smaller(line->filled, sizeof greeting->magic);
    if (memcmp(greeting->magic, line_magics[!line->side], known) != 0) return LINE_FOREIGN;
    if (news != LINE_MEMO) return news;
    line_derive_keys(line);
    line->is_greeted = true;
    return LINE_GREETED;
}

enum line_news line_read(struct line *line)
{
    if (!line->is_greeted) return line_read_greeting(line);
    struct memo *memo = &line->memo;
    enum line_news news = line_fill(line, memo, sizeof *memo);
    if (news != LINE_MEMO) return news;
    if (crypto_auth_verify(memo->tag, (const uint8_t *)memo, offsetof(struct memo, tag), line->keys[!line->side]) != 0)
        return LINE_FOREIGN;
    return le32toh(memo->sequence) == line->received++ ? LINE_MEMO : LINE_FOREIGN;
}

enum line_news line_await(struct line *line, int64_t deadline)
{
    enum line_news news = line_read(line);
    while (news == LINE_SILENT && meeting_await(line->socket, POLLIN, deadline)) news = line_read(line);
    return news;
}

void line_send(struct line *line, enum memo_kind kind, const struct memo *body, int64_t deadline)
{
    struct memo memo = body ? *body : (struct memo){0};
    memo.sequence = htole32(line->sent++);
    memo.kind = htole32(kind);
    crypto_auth(memo.tag, (const uint8_t *)&memo, offsetof(struct memo, tag), line->keys[line->side]);
    line_write(line, &memo, sizeof memo, deadline);
}

void memo_of_table(struct memo *memo, const char *table, size_t size)
{
    *memo = (struct memo){0};
    crypto_generichash(memo->digest, sizeof memo->digest, (const uint8_t *)table, size, NULL, 0);
}

void line_send_table(struct line *line, const struct memo *memo, const char *table, size_t size, int64_t deadline)
{
    line_send(line, MEMO_TABLE, memo, deadline);
    line_write(line, table, size, deadline);
}

enum line_news line_receive_table(struct line *line, char *table, size_t size, int64_t deadline)
{
    enum line_news news = line_fill(line, table, size);
    while (news == LINE_SILENT && meeting_await(line->socket, POLLIN, deadline)) news = line_fill(line, table, size);
    if (news != LINE_MEMO) return news;
    struct memo expected;
    memo_of_table(&expected, table, size);
    return memcmp(expected.digest, line->memo.digest, sizeof expected.digest) == 0 ? LINE_MEMO : LINE_FOREIGN;
}

enum memo_kind memo_kind_of(const struct memo *memo)
{
    return (enum memo_kind)le32toh(memo->kind);
}

void memo_quote(char *text, char *quoted, size_t size)
{
    text[size - 1] = '\0';
    escape_text(text, quoted, size);
}
