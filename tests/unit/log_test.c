/* What reaches the log's sink or standard error, and in what form. */
#include "runtime/base/log.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

struct capture {
    int lines;
    weir_log_level_t level;
    char line[4096];
};

static void capture_line(void *context, weir_log_level_t level, const char *line)
{
    struct capture *capture = context;
    capture->lines++;
    capture->level = level;
    snprintf(capture->line, sizeof capture->line, "%s", line);
    errno = EIO;
}

static struct log log_into(struct capture *capture, unsigned level)
{
    *capture = (struct capture){0};
    return (struct log){.level = level, .rank = -1, .sink = capture_line, .context = capture};
}

static void each_level_admits_itself_and_those_above(void **state)
{
    (void)state;
    for (unsigned limit = 0; limit <= WEIR_LOG_DEBUG; limit++) {
        struct capture capture;
        struct log log = log_into(&capture, limit);
        for (weir_log_level_t level = WEIR_LOG_ERROR; level <= WEIR_LOG_DEBUG; level++) log_write(&log, level, "hello");
        assert_int_equal(capture.lines, limit);
        assert_int_equal(capture.level, limit);
    }
}

static void a_line_names_its_rank_in_a_job(void **state)
{
    (void)state;
    struct capture capture;
    struct log log = log_into(&capture, WEIR_LOG_WARN);
    log_write(&log, WEIR_LOG_WARN, "peer %d left", 7);
    assert_string_equal(capture.line, "peer 7 left");
    log.rank = 0;
    log_write(&log, WEIR_LOG_WARN, "peer %d left", 7);
    assert_string_equal(capture.line, "rank 0: peer 7 left");
}

static void errno_can_be_quoted_and_survives(void **state)
{
    (void)state;
    struct capture capture;
    struct log log = log_into(&capture, WEIR_LOG_WARN);
    errno = ENOENT;
    log_write(&log, WEIR_LOG_WARN, "%m");
    assert_int_equal(errno, ENOENT);
    assert_string_equal(capture.line, strerror(ENOENT));
}

static void only_printable_text_passes_unescaped(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"a\nb\r\x1b[2J\x7f", "a\\x0ab\\x0d\\x1b[2J\\x7f"},
        {"caf\u00e9 \u6c34 \U0001f30a 100%s", "caf\u00e9 \u6c34 \U0001f30a 100%s"},
        {"\xc2\x9b", "\\xc2\\x9b"},          /* A control character beyond ASCII. */
        {"\xc0\x8a", "\\xc0\\x8a"},          /* An overlong line feed. */
        {"\xed\xa0\x80", "\\xed\\xa0\\x80"}, /* A surrogate. */
        {"\xff\xe6\xb0", "\\xff\\xe6\\xb0"}, /* No character, then half of one. */
    };
    for (size_t i = 0; i < count_of(cases); i++) {
        struct capture capture;
        struct log log = log_into(&capture, WEIR_LOG_WARN);
        log_write(&log, WEIR_LOG_WARN, "%s", cases[i][0]);
        assert_string_equal(capture.line, cases[i][1]);
    }
}

static void a_long_line_is_cut_and_shows_it(void **state)
{
    (void)state;
    struct capture capture;
    struct log log = log_into(&capture, WEIR_LOG_WARN);
    log_write(&log, WEIR_LOG_WARN, "%3000d", 1);
    size_t length = strlen(capture.line);
    assert_in_range(length, 1000, 1024);
    assert_string_equal(capture.line + length - 4, " ...");
}

static void without_a_sink_lines_go_to_standard_error(void **state)
{
    (void)state;
    int ends[2];
    assert_return_code(pipe(ends), errno);
    int original = dup(STDERR_FILENO);
    assert_return_code(original, errno);
    dup2(ends[1], STDERR_FILENO);
    log_write(&(struct log){.level = WEIR_LOG_WARN, .rank = 3}, WEIR_LOG_WARN, "mind the gap");
    dup2(original, STDERR_FILENO);
    close(original);
    close(ends[1]);

    char text[128] = "";
    assert_return_code(read(ends[0], text, sizeof text - 1), errno);
    close(ends[0]);
    assert_string_equal(text, "weir: warning: rank 3: mind the gap\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_level_admits_itself_and_those_above),
        cmocka_unit_test(a_line_names_its_rank_in_a_job),
        cmocka_unit_test(errno_can_be_quoted_and_survives),
        cmocka_unit_test(only_printable_text_passes_unescaped),
        cmocka_unit_test(a_long_line_is_cut_and_shows_it),
        cmocka_unit_test(without_a_sink_lines_go_to_standard_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
