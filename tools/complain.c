/* Writes complaints, which may quote anything that a user typed, as one line of plain text. */
#include "complain.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

enum { COMPLAINT_SIZE = 1024 };

/* UTF-8 has a second range of control characters, which terminals obey too. */
static bool is_wide_control(const unsigned char *bytes)
{
    return bytes[0] == 0xc2 && bytes[1] >= 0x80 && bytes[1] <= 0x9f;
}

void complain(const char *format, ...)
{
    char text[COMPLAINT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    char line[COMPLAINT_SIZE * sizeof "\\xNN"] = "";
    size_t used = 0;
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++) {
        if (is_wide_control(byte))
            used += (size_t)snprintf(line + used, sizeof line - used, "\\u%04x", *++byte);
        else if (*byte < ' ' || *byte == 0x7f)
            used += (size_t)snprintf(line + used, sizeof line - used, "\\x%02x", *byte);
        else
            line[used++] = (char)*byte;
    }
    fprintf(stderr, "weir: %s\n", line);
}

void complain_of_option(const char *command, const char *argument, int refusal)
{
    complain("\"%s\" %s; see `weir %s --help`", argument, refusal == ':' ? "needs a value" : "is not an option",
             command);
}
