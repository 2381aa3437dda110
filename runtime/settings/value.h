/* The types that a setting can have: how each is read, written back, and explained. */
#pragma once

#include "runtime/settings/scan.h"
#include "runtime/settings/settings.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)
#define TIB (UINT64_C(1) << 40)

#define VALUE_DIGITS "0123456789"
#define VALUE_PLAIN_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz" VALUE_DIGITS "._-"

/* How one channel's lists of rules name what they pick out. */
struct rule_syntax {
    unsigned most;
    /* Makes this rule the last of the list. */
    enum scan_result (*add)(void *list, unsigned index, char *pattern, uint64_t figure);
    /* Appends a rule's pattern to `text`, and gives its figure; NULL past the last. */
    const uint64_t *(*show)(const void *list, unsigned index, char *text);
    const char *patterns, *bandwidths, *latencies; /* Examples. */
};

/* What one setting narrows its type to. */
struct value_limits {
    uint64_t least, most;             /* Of a number, of each number in a list, or of a text's length. */
    const struct word *words;         /* Of a choice. */
    const struct rule_syntax *syntax; /* Of a list of rules. */
};

/* Where one setting is kept, and what it may be. */
struct value {
    void *field;
    struct value_limits limits;
    char *fault; /* An empty text, where `parse` may say what is wrong more exactly than its result does. */
};

/* Each `text` is a buffer of SETTING_TEXT_SIZE bytes. */
struct value_type {
    /* `text` is trimmed and not empty, and may be cut up. A failure may leave the field half written. */
    enum scan_result (*parse)(const struct value *value, char *text);

    /* Writes to an empty `text` what `parse` would read as the same value. */
    void (*format)(const struct value *value, char *text);

    /* Writes to an empty `text` what is allowed, as a phrase that can follow "expected". */
    void (*describe)(const struct value *value, char *text);
};

extern const struct value_type value_count, value_size, value_power_of_two_size, value_time, value_ratio, value_cpus;
extern const struct value_type value_switch, value_choice, value_channels, value_label, value_identifier;
extern const struct value_type value_patterns, value_bandwidths, value_latencies, value_ports, value_host;
extern const struct value_type value_auto_size, value_auto_power_of_two_size, value_auto_switch, value_queues;
extern const struct rule_syntax value_tcp_rules, value_ib_rules;

/* In a list of units, those that are shown come first, from the largest down to 1. */
extern const struct word value_time_units[];

enum scan_result value_parse_quantity(const char *text, const struct word *units, const struct value_limits *limits,
                                      uint64_t *number);
enum scan_result value_parse_integer(const char *text, const struct value_limits *limits, uint64_t *number);

/* In the largest unit that keeps it whole. */
void value_append_quantity(char *text, uint64_t number, const char *gap, const struct word *unit);

PRINTF_LIKE(2) static inline void value_append(char *text, const char *format, ...)
{
    size_t used = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + used, SETTING_TEXT_SIZE - used, format, arguments);
    va_end(arguments);
}

static inline void value_format_text(const struct value *value, char *text)
{
    value_append(text, "%s", (const char *)value->field);
}
