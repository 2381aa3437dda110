/* A TCP connection between rank 0 and a caller at WEIR_ROOT, on which every memo proves WEIR_KEY.
 *
 * Each side greets with a fresh nonce. The two nonces and WEIR_KEY give a key for each direction, so a memo's tag
 * answers the other side's challenge, and is good on no other line. The caller's memo comes first: a stray learns
 * nothing to test guesses against. Greetings and memos have fixed sizes, and numbers are little-endian. */
#pragma once

#include "runtime/base/error.h"
#include "runtime/launch/meeting.h"

#include <sodium.h>

/* The most that either side gives the other to prove the key. */
#define LINE_PROOF_TIME (5 * SECOND)

enum line_side { LINE_OF_CALLER, LINE_OF_ROOT };

enum memo_kind {
    MEMO_INTRODUCTION = 1, /* From the caller; answered by a welcome, an "elsewhere" or a failure. */
    MEMO_WELCOME,
    MEMO_ELSEWHERE, /* Rank 0 is opening the runtime `title`; call again. */
    MEMO_ENTRY,     /* From the caller, in each round; answered by the table or a failure. */
    MEMO_TABLE,     /* The table follows, bare, and has this `digest`. */
    MEMO_GIVING_UP, /* From the caller, at its deadline; answered by a failure that says who is missing. */
    MEMO_FAILURE,
};

struct line_greeting {
    char magic[16];
    uint8_t nonce[32];
};

struct memo {
    uint32_t sequence, kind;
    union {
        char entry[MEETING_ENTRY_MAX];
        struct {
            uint32_t rank, size;
            char title[MEETING_TITLE_SIZE];
        };
        uint8_t digest[crypto_generichash_BYTES];
        struct {
            uint32_t status;
            char reason[ERROR_TEXT_SIZE];
        };
    };
    uint8_t tag[crypto_auth_BYTES];
};

struct line {
    int socket; /* -1 while there is no line. */
    enum line_side side;
    const char *secret;
    bool is_greeted;
    struct line_greeting greetings[2];     /* By side. */
    uint8_t keys[2][crypto_auth_KEYBYTES]; /* By the side that sends. */
    uint32_t sent, received;
    size_t filled;    /* Of the greeting or memo that is arriving. */
    struct memo memo; /* After LINE_MEMO, until the next read. */
};

enum line_news {
    LINE_SILENT, /* Nothing whole has come yet. */
    LINE_GREETED,
    LINE_MEMO,
    LINE_CLOSED,
    LINE_FOREIGN, /* The other end is not Weir, or does not have the key. */
};

/* Before any other call. */
weir_status_t lines_prepare(void);

/* Takes over a connected socket that does not block, and greets. */
void line_open(struct line *line, int socket, enum line_side side, const char *secret);
void line_close(struct line *line);

/* The first does not wait. */
enum line_news line_read(struct line *line);
enum line_news line_await(struct line *line, int64_t deadline);

/* After LINE_GREETED. A failure to send shows in the next read. `body` may be NULL. */
void line_send(struct line *line, enum memo_kind kind, const struct memo *body, int64_t deadline);

/* The same memo serves every line. */
void memo_of_table(struct memo *memo, const char *table, size_t size);
void line_send_table(struct line *line, const struct memo *memo, const char *table, size_t size, int64_t deadline);

/* After a MEMO_TABLE. LINE_MEMO if the table came, and is the one that the memo spoke of. */
enum line_news line_receive_table(struct line *line, char *table, size_t size, int64_t deadline);

enum memo_kind memo_kind_of(const struct memo *memo);

/* Copies a memo's text, which may lack its end, so that it is safe to show. Both have `size` bytes. */
void memo_quote(char *text, char *quoted, size_t size);
