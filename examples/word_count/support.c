/* Errors, memory and printing, for a program that stops at its first failure. */
#include "support.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

void complain(const char *subject, const char *reason)
{
    flockfile(stderr);
    fputs("word_count: ", stderr);
    write_printable(subject, strlen(subject), stderr);
    fprintf(stderr, ": %s\n", reason);
    funlockfile(stderr);
}

void fail(const char *subject, const char *reason)
{
    complain(subject, reason);
    _Exit(EXIT_FAILURE);
}

void check(weir_status_t status, const char *doing)
{
    if (status != WEIR_OK) fail(doing, weir_strerror(status));
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory) fail("cannot allocate", "out of memory");
    return memory;
}

void *reallocate(void *memory, size_t size)
{
    void *moved = realloc(memory, size);
    if (!moved) fail("cannot allocate", "out of memory");
    return moved;
}

void write_printable(const char *text, size_t length, FILE *stream)
{
    for (size_t at = 0; at < length;) {
        wchar_t character;
        size_t width = mbrtowc(&character, text + at, length - at, &(mbstate_t){0});
        bool is_character = width >= 1 && width <= length - at;
        if (is_character && iswprint((wint_t)character)) {
            fwrite(text + at, 1, width, stream);
            at += width;
        } else {
            fprintf(stream, "\\x%02x", (unsigned char)text[at++]);
        }
    }
}
