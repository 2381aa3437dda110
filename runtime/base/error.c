/* The names of statuses, and each thread's latest reason for one. */
#include "runtime/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char last_error[ERROR_TEXT_SIZE];

weir_status_t error_set(weir_status_t status, const char *format, ...)
{
    char text[ERROR_TEXT_SIZE]; /* The arguments may quote the previous reason. */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(last_error, text, strlen(text) + 1);
    return status;
}

const char *weir_last_error(void)
{
    return last_error;
}

const char *weir_strerror(weir_status_t status)
{
    switch (status) {
    case WEIR_OK: return "success";
    case WEIR_ERR_TIMEOUT: return "the wait timed out";
    case WEIR_ERR_TRUNCATED: return "the message is longer than the buffer";
    case WEIR_ERR_CANCELED: return "the operation was canceled";
    case WEIR_ERR_PEER_LOST: return "the peer has closed or died";
    case WEIR_ERR_INVALID: return "invalid argument or setting";
    case WEIR_ERR_ABORTED: return "the sender canceled the message";
    case WEIR_ERR_NO_MEMORY: return "out of memory";
    case WEIR_ERR_SYSTEM: return "the system refused a resource";
    case WEIR_ERR_UNREACHABLE: return "the peer cannot be reached";
    }
    return "unknown status";
}
