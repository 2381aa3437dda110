/* The types of setting that are made of words: switches, choices, lists of channels and free text. */
#include "runtime/settings/value.h"

#include "runtime/base/escape.h"

#include <inttypes.h>
#include <string.h>

/* ---- Switches ---- */

static enum scan_result value_parse_switch(const struct value *value, char *text)
{
    static const struct word words[] = {{"on", 1}, {"yes", 1},   {"true", 1}, {"1", 1}, {"off", 0},
                                        {"no", 0}, {"false", 0}, {"0", 0},    {0}};
    uint64_t number = 0;
    enum scan_result result = scan_word(text, words, &number);
    *(bool *)value->field = number;
    return result;
}

static void value_format_switch(const struct value *value, char *text)
{
    value_append(text, "%s", *(const bool *)value->field ? "on" : "off");
}

static void value_describe_switch(const struct value *value, char *text)
{
    (void)value;
    value_append(text, "on or off");
}

const struct value_type value_switch = {value_parse_switch, value_format_switch, value_describe_switch};

/* ---- Choices ---- */

static enum scan_result value_parse_choice(const struct value *value, char *text)
{
    uint64_t number = 0;
    enum scan_result result = scan_word(text, value->limits.words, &number);
    *(unsigned *)value->field = (unsigned)number;
    return result;
}

static void value_format_choice(const struct value *value, char *text)
{
    const struct word *word = value->limits.words;
    while (word->value != *(const unsigned *)value->field) word++;
    value_append(text, "%s", word->text);
}

static void value_describe_choice(const struct value *value, char *text)
{
    value_append(text, "%s", value->limits.words->text);
    for (const struct word *word = value->limits.words + 1; word->text; word++)
        value_append(text, "%s%s", word[1].text ? ", " : " or ", word->text);
}

const struct value_type value_choice = {value_parse_choice, value_format_choice, value_describe_choice};

/* ---- Lists of channels ---- */

static enum scan_result value_parse_channels(const struct value *value, char *text)
{
    unsigned listed = 0;
    for (char *name; (name = strsep(&text, "," SCAN_SPACES));) {
        if (!*name) continue;
        uint64_t kind;
        if (scan_is(name, "all"))
            listed = (1U << CHANNEL_KINDS) - 1;
        else if (scan_word(name, value->limits.words, &kind) == SCAN_OK)
            listed |= 1U << kind;
        else
            return SCAN_MALFORMED;
    }
    *(unsigned *)value->field = listed | 1U << CHANNEL_SELF;
    return listed ? SCAN_OK : SCAN_MALFORMED;
}

static void value_format_channels(const struct value *value, char *text)
{
    for (const struct word *word = value->limits.words; word->text; word++)
        if (*(const unsigned *)value->field & 1U << word->value)
            value_append(text, "%s%s", *text ? "," : "", word->text);
}

static void value_describe_channels(const struct value *value, char *text)
{
    value_append(text, "all, or a list from: %s", value->limits.words->text);
    for (const struct word *word = value->limits.words + 1; word->text; word++) value_append(text, ", %s", word->text);
}

const struct value_type value_channels = {value_parse_channels, value_format_channels, value_describe_channels};

/* ---- Free text ---- */

static enum scan_result value_parse_label(const struct value *value, char *text)
{
    size_t length = strlen(text);
    if (length > value->limits.most) return SCAN_TOO_LONG;
    memcpy(value->field, text, length + 1);
    return escape_is_needed(text) ? SCAN_MALFORMED : SCAN_OK;
}

static void value_describe_label(const struct value *value, char *text)
{
    value_append(text, "up to %" PRIu64 " bytes of printable text", value->limits.most);
}

const struct value_type value_label = {value_parse_label, value_format_text, value_describe_label};

static enum scan_result value_parse_identifier(const struct value *value, char *text)
{
    return text[strspn(text, VALUE_PLAIN_LETTERS)] ? SCAN_MALFORMED : value_parse_label(value, text);
}

static void value_describe_identifier(const struct value *value, char *text)
{
    value_append(text, "up to %" PRIu64 " letters, digits, dots, dashes and underscores", value->limits.most);
}

const struct value_type value_identifier = {value_parse_identifier, value_format_text, value_describe_identifier};
