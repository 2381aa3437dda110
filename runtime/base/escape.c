/* Tells printable UTF-8 from everything else, whatever the locale. */
#include "runtime/base/escape.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* The length of the character at `text`, or 0 if it is a control character or malformed. */
static size_t escape_printable_length(const char *text)
{
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] >= ' ' && bytes[0] <= '~') return 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8) return 0;

    size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80) return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    static const uint32_t least_of_length[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000}; /* Below 0xa0: controls. */
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= least_of_length[length] && code <= 0x10ffff && !surrogate ? length : 0;
}

bool escape_is_needed(const char *text)
{
    for (size_t length; (length = escape_printable_length(text)) > 0;) text += length;
    return *text != '\0';
}

void escape_text(const char *text, char *escaped, size_t capacity)
{
    static const char ellipsis[] = "...";
    size_t used = 0;
    while (*text) {
        char piece[sizeof "\\xNN"];
        size_t length = escape_printable_length(text);
        size_t width = (size_t)(length ? snprintf(piece, sizeof piece, "%.*s", (int)length, text)
                                       : snprintf(piece, sizeof piece, "\\x%02x", (unsigned char)*text));
        if (used + width + sizeof ellipsis > capacity) {
            memcpy(escaped + used, ellipsis, sizeof ellipsis);
            return;
        }
        memcpy(escaped + used, piece, width);
        used += width;
        text += length ? length : 1;
    }
    escaped[used] = '\0';
}
