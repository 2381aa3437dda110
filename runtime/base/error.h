/* The text behind weir_last_error. A failure is described once, where its cause is known. */
#pragma once

#include "runtime/base/hints.h"

#include <weir.h>

enum { ERROR_TEXT_SIZE = 512 };

/* Records the reason for this thread and returns `status`. "%m" stands for errno's text. */
COLD PRINTF_LIKE(2) weir_status_t error_set(weir_status_t status, const char *format, ...);
