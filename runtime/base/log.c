/* Formats a line of the log, and hands it to the sink or to standard error. */
#include "runtime/base/log.h"

#include "runtime/base/escape.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

enum { LOG_LINE_SIZE = 1024 };

/* One write keeps the lines of threads and ranks apart, and needs none of stdio's locks. */
static void log_to_standard_error(weir_log_level_t level, const char *line)
{
    static const char *const labels[] = {
        [WEIR_LOG_ERROR] = "error", [WEIR_LOG_WARN] = "warning", [WEIR_LOG_INFO] = "info", [WEIR_LOG_DEBUG] = "debug"};
    char labeled[LOG_LINE_SIZE + sizeof "weir: warning: \n"];
    int length = snprintf(labeled, sizeof labeled, "weir: %s: %s\n", labels[level], line);
    while (write(STDERR_FILENO, labeled, (size_t)length) < 0 && errno == EINTR) continue;
}

void log_write(const struct log *log, weir_log_level_t level, const char *format, ...)
{
    if ((unsigned)level > log->level) return;
    int callers_errno = errno;

    char text[LOG_LINE_SIZE];
    size_t prefix = log->rank < 0 ? 0 : (size_t)snprintf(text, sizeof text, "rank %d: ", log->rank);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + prefix, sizeof text - prefix, format, arguments);
    va_end(arguments);

    char line[LOG_LINE_SIZE];
    escape_text(text, line, sizeof line);
    if (log->sink)
        log->sink(log->context, level, line);
    else
        log_to_standard_error(level, line);
    errno = callers_errno;
}
