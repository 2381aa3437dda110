/* Makes text from outside safe to show on one line of a terminal. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether `text` holds a control character or is not UTF-8. */
bool escape_is_needed(const char *text);

/* Copies `text`, writing each such byte as \xNN. What does not fit becomes "...", so `capacity` is at least 4. */
void escape_text(const char *text, char *escaped, size_t capacity);
