/* The types of setting that speak of RDMA devices: rules for ports, figures that may be left to the device, and receive
 * queues. */
#include "runtime/base/memory.h"
#include "runtime/settings/value.h"

#include <inttypes.h>

/* ---- Rules ---- */

enum { VALUE_LID_MAX = 0xbfff }; /* Those above are for multicast. */

/* "mlx5_0", "mlx5*", "mlx5_0:1" or "lid:7" */
static enum scan_result value_parse_ib_pattern(char *text, struct ib_rule *rule)
{
    const char *name = scan_trim(strsep(&text, ":"));
    bool is_lid = scan_is(name, "lid");
    uint64_t number = 0;
    if (text || is_lid) {
        enum scan_result result = text ? scan_code(text, &number) : SCAN_MALFORMED;
        if (result != SCAN_OK) return result;
        if (!number || number > (is_lid ? VALUE_LID_MAX : UINT8_MAX)) return SCAN_OUT_OF_RANGE;
    }
    if (is_lid) {
        *rule->device = '*';
        rule->lid = (uint16_t)number;
        return SCAN_OK;
    }
    size_t stem = strspn(name, VALUE_PLAIN_LETTERS);
    /* A bare number or an address must not pass for a name that matches nothing. */
    if (!name[strspn(name, VALUE_DIGITS ".")] || (name[stem] && strcmp(name + stem, "*") != 0)) return SCAN_MALFORMED;
    if (stem >= IB_NAME_SIZE) return SCAN_TOO_LONG;
    memcpy(rule->device, name, strlen(name) + 1);
    rule->port = (uint8_t)number;
    return SCAN_OK;
}

static enum scan_result value_add_ib_rule(void *field, unsigned index, char *pattern, uint64_t figure)
{
    struct ib_rules *list = field;
    list->count = index + 1;
    list->rules[index] = (struct ib_rule){.figure = figure};
    return value_parse_ib_pattern(pattern, &list->rules[index]);
}

static const uint64_t *value_show_ib_rule(const void *field, unsigned index, char *text)
{
    const struct ib_rules *list = field;
    if (index == list->count) return NULL;
    const struct ib_rule *rule = &list->rules[index];
    value_append(text, "%s", rule->lid ? "lid" : rule->device);
    if (rule->lid || rule->port) value_append(text, ":%d", rule->lid ? rule->lid : rule->port);
    return &rule->figure;
}

const struct rule_syntax value_ib_rules = {
    .most = IB_RULES_MAX,
    .add = value_add_ib_rule,
    .show = value_show_ib_rule,
    .patterns = "devices or ports, such as mlx5_0, mlx5_1:2, mlx4*, lid:7",
    .bandwidths = "mlx5*=100G, mlx5_1:2=50G, lid:7=25 Gbit/s",
    .latencies = "mlx5*=1us, mlx5_1:2=2us, lid:7=900ns",
};

/* ---- Figures that may be left to the device: an int64_t that is IB_UNSET for "auto" ---- */

static bool value_parse_auto(const struct value *value, const char *text)
{
    *(int64_t *)value->field = IB_UNSET;
    return scan_is(text, "auto");
}

static enum scan_result value_parse_auto_size(const struct value *value, char *text)
{
    return value_parse_auto(value, text) ? SCAN_OK : value_size.parse(value, text);
}

static void value_format_auto_size(const struct value *value, char *text)
{
    if (*(const int64_t *)value->field == IB_UNSET)
        value_append(text, "auto");
    else
        value_size.format(value, text);
}

static void value_describe_auto_size(const struct value *value, char *text)
{
    value_append(text, "auto, or ");
    value_size.describe(value, text);
}

const struct value_type value_auto_size = {value_parse_auto_size, value_format_auto_size, value_describe_auto_size};

static enum scan_result value_parse_auto_power_of_two_size(const struct value *value, char *text)
{
    return value_parse_auto(value, text) ? SCAN_OK : value_power_of_two_size.parse(value, text);
}

static void value_describe_auto_power_of_two_size(const struct value *value, char *text)
{
    value_append(text, "auto, or ");
    value_power_of_two_size.describe(value, text);
}

const struct value_type value_auto_power_of_two_size = {value_parse_auto_power_of_two_size, value_format_auto_size,
                                                        value_describe_auto_power_of_two_size};

static enum scan_result value_parse_auto_switch(const struct value *value, char *text)
{
    if (value_parse_auto(value, text)) return SCAN_OK;
    bool is_on = false;
    enum scan_result result = value_switch.parse(&(struct value){.field = &is_on}, text);
    *(int64_t *)value->field = is_on;
    return result;
}

static void value_format_auto_switch(const struct value *value, char *text)
{
    int64_t state = *(const int64_t *)value->field;
    value_append(text, "%s", state == IB_UNSET ? "auto" : state ? "on" : "off");
}

static void value_describe_auto_switch(const struct value *value, char *text)
{
    value_append(text, "auto, ");
    value_switch.describe(value, text);
}

const struct value_type value_auto_switch = {value_parse_auto_switch, value_format_auto_switch,
                                             value_describe_auto_switch};

/* ---- Receive queues, in Open MPI's notation ---- */

enum { VALUE_QUEUE_FIELDS = 6, VALUE_QUEUE_SIZE = 0, VALUE_QUEUE_COUNT = 1, VALUE_QUEUE_FLOW = 3 };

/* The numbers after the letter, for P and for S. Only the size, the count and the one for the flow have an effect. */
static const struct queue_field {
    const char *name;
    uint32_t least;
    bool is_within_count;
} value_queue_fields[2][VALUE_QUEUE_FIELDS + 1] = {
    {{"size", 0, false},
     {"count", 1, false},
     {"low watermark", 0, true},
     {"credit window", 1, false},
     {"reserve", 0, false}},
    {{"size", 0, false},
     {"count", 1, false},
     {"low watermark", 0, true},
     {"limit of pending sends", 1, false},
     {"initial count", 0, true},
     {"event limit", 0, true}},
};

/* `flow` is the credit window of P or the limit of pending sends of S, or 0 for the default. */
static struct ib_queue value_queue_of(bool is_shared, uint64_t size, uint64_t count, uint64_t flow)
{
    uint32_t window = (uint32_t)(!is_shared ? count : flow ? smaller(flow, count) : larger(count / 4, 1));
    uint64_t batch = !is_shared && flow ? flow : ib_default_credit_batch(window);
    return (struct ib_queue){.is_shared = is_shared,
                             .size = (uint32_t)size,
                             .count = (uint32_t)count,
                             .window = window,
                             .credit_batch = (uint32_t)smaller(larger(batch, (window + 3) / 4), window)};
}

static enum scan_result value_parse_queue_numbers(const struct value *value, char *text,
                                                  const struct queue_field *fields, uint64_t *numbers)
{
    for (unsigned i = 0; text || i <= VALUE_QUEUE_COUNT; i++) {
        char none[] = "";
        char *typed = text ? scan_trim(strsep(&text, ",")) : none;
        if (!fields[i].name) {
            value_append(value->fault, "has a queue with more than %u numbers", i);
            return SCAN_MALFORMED;
        }
        if (!*typed && i > VALUE_QUEUE_COUNT) continue;

        struct value number = {.field = &numbers[i], .limits = {.least = fields[i].least, .most = INT32_MAX}};
        if (i == VALUE_QUEUE_SIZE) number.limits = value->limits;
        if (i == VALUE_QUEUE_COUNT) number.limits.most = UINT16_MAX;
        if (fields[i].is_within_count) number.limits.most = numbers[VALUE_QUEUE_COUNT];
        const struct value_type *type = i == VALUE_QUEUE_SIZE ? &value_size : &value_count;
        if (*typed && type->parse(&number, typed) == SCAN_OK) continue;
        value_append(value->fault, "has a queue whose %s is not ", fields[i].name);
        type->describe(&number, value->fault);
        return SCAN_MALFORMED;
    }
    return SCAN_OK;
}

static enum scan_result value_parse_queue(const struct value *value, char *text, struct ib_queue *queue)
{
    const char *letter = strsep(&text, ",");
    bool is_shared = scan_is(letter, "S");
    if (scan_is(letter, "X")) value_append(value->fault, "has an X queue, but Weir does not use XRC: write S for X");
    if (!is_shared && !scan_is(letter, "P")) return SCAN_MALFORMED;

    uint64_t numbers[VALUE_QUEUE_FIELDS] = {0};
    enum scan_result result = value_parse_queue_numbers(value, text, value_queue_fields[is_shared], numbers);
    *queue =
        value_queue_of(is_shared, numbers[VALUE_QUEUE_SIZE], numbers[VALUE_QUEUE_COUNT], numbers[VALUE_QUEUE_FLOW]);
    return result;
}

static enum scan_result value_parse_queues(const struct value *value, char *text)
{
    struct ib_queues *list = value->field;
    *list = (struct ib_queues){0};
    for (char *item; (item = strsep(&text, ":"));) {
        if (scan_is_blank(item)) continue;
        if (list->count == IB_QUEUES_MAX) return SCAN_TOO_LONG;
        struct ib_queue *queue = &list->queues[list->count++];
        enum scan_result result = value_parse_queue(value, item, queue);
        if (result != SCAN_OK) return result;
        if (list->count == 1 || queue->size > queue[-1].size) continue;
        value_append(value->fault, "has size %" PRIu32 " after %" PRIu32 ", but sizes must rise", queue->size,
                     queue[-1].size);
        return SCAN_MALFORMED;
    }
    return list->count ? SCAN_OK : SCAN_MALFORMED;
}

/* Only the numbers that have an effect. */
static void value_format_queues(const struct value *value, char *text)
{
    const struct ib_queues *list = value->field;
    for (const struct ib_queue *queue = list->queues; queue < list->queues + list->count; queue++) {
        value_append(text, "%s%c,%" PRIu32 ",%" PRIu32, *text ? ":" : "", queue->is_shared ? 'S' : 'P', queue->size,
                     queue->count);
        struct ib_queue plain = value_queue_of(queue->is_shared, queue->size, queue->count, 0);
        if (queue->window != plain.window || queue->credit_batch != plain.credit_batch)
            value_append(text, ",,%" PRIu32, queue->is_shared ? queue->window : queue->credit_batch);
    }
}

static void value_describe_queues(const struct value *value, char *text)
{
    (void)value;
    value_append(text, "up to %d of P,size,count or S,size,count by rising size, such as P,128,256:S,65536,64",
                 IB_QUEUES_MAX);
}

const struct value_type value_queues = {value_parse_queues, value_format_queues, value_describe_queues};
