/* What a trunk writes on its pipes. Numbers are little-endian, and nothing is padded. */
#pragma once

#include "channels/frame.h"

#include <endian.h>
#include <stdbool.h>
#include <string.h>

/* ---- The high and the low pipe carry frames ---- */

struct __attribute__((packed)) frame_header {
    uint8_t label;
    uint16_t lane, size;
};

/* The trunk's own labels; the runtime's are lower. Each has a body of one word, unless it says otherwise. */
enum signal {
    SIGNAL_RESUME = 0xf0, /* The next frame in this pipe is at this position of the flow whose index stands for the
                             lane. It has no position itself. */
    SIGNAL_ACK,           /* Everything before this position of the opposite flow has arrived. */
    SIGNAL_GOODBYE,       /* The runtime is closing: acknowledge at once. */
    SIGNAL_DISMISS,       /* The sender has given up on the receiver: 1 if it was evicted. */
    SIGNAL_CLOSED,        /* The path with this id is closed, and what was in its bulk pipe is lost. */

    /* These name a cargo; see cargo.h. */
    SIGNAL_TAKE, /* struct take */
    SIGNAL_GOT,
    SIGNAL_STOP,
    SIGNAL_RECALL,

    /* These are for a bypass; see loans.h for the last two. */
    SIGNAL_NOTE,  /* Of any size. */
    SIGNAL_LEND,  /* struct lend */
    SIGNAL_REPAY, /* Its first two words. */

    SIGNAL_END,
    SIGNAL_SPENT = 0xff, /* Never sent: marks a frame in our own buffer that needs nothing more. */
};

struct take {
    uint64_t id, length, from, epoch;
};

/* Added to the epoch: the receiver takes no loans. */
#define TAKE_BY_COPY (UINT64_C(1) << 32)

struct lend {
    uint64_t path, place, id, epoch, offset, size, address, key;
};

enum { FRAME_HEADER = sizeof(struct frame_header), SIGNAL_SIZE = FRAME_HEADER + sizeof(uint64_t) };

static inline struct frame_header frame_header_read(const char *bytes)
{
    struct frame_header header;
    memcpy(&header, bytes, sizeof header);
    return (struct frame_header){header.label, le16toh(header.lane), le16toh(header.size)};
}

static inline void frame_header_write(char *bytes, uint8_t label, uint16_t lane, size_t size)
{
    memcpy(bytes, &(struct frame_header){label, htole16(lane), htole16((uint16_t)size)}, FRAME_HEADER);
}

static inline bool frame_header_is_sound(struct frame_header header)
{
    if (header.label < SIGNAL_RESUME || header.label == SIGNAL_NOTE)
        return header.label && header.size <= FRAME_SIZE_MAX;
    switch (header.label) {
    case SIGNAL_TAKE: return header.size == sizeof(struct take);
    case SIGNAL_LEND: return header.size == sizeof(struct lend);
    case SIGNAL_REPAY: return header.size == 2 * sizeof(uint64_t);
    default: return header.label < SIGNAL_END && header.size == sizeof(uint64_t);
    }
}

static inline uint64_t signal_word(const char *frame, size_t index)
{
    uint64_t word;
    memcpy(&word, frame + FRAME_HEADER + index * sizeof word, sizeof word);
    return le64toh(word);
}

static inline void signal_write(char *frame, enum signal signal, const uint64_t *words, size_t count)
{
    frame_header_write(frame, (uint8_t)signal, 0, count * sizeof *words);
    for (size_t index = 0; index < count; index++)
        memcpy(frame + FRAME_HEADER + index * sizeof *words, &(uint64_t){htole64(words[index])}, sizeof *words);
}

/* ---- The bulk pipe carries slices: a header, the bytes, and one more that says whether they count ---- */

struct slice_header {
    uint64_t id, offset;
    uint32_t size, epoch;
};

enum { SLICE_VOID = 0, SLICE_WHOLE = 1 };
