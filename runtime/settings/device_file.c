/* Reads the parameters of each model of device from an INI file such as Open MPI's. */
#include "runtime/settings/device_file.h"

#include "runtime/base/error.h"
#include "runtime/base/escape.h"
#include "runtime/settings/row.h"

#include <ini.h>
#include <stdlib.h>

enum { DEVICE_FILE_LINE_SIZE = 4096 };

struct device_file {
    struct ib_config *config;
    FILE *stream;
    weir_status_t status;
    char line[DEVICE_FILE_LINE_SIZE];
    int line_number;
    bool is_cut;        /* The line is too long for inih, which has only its start. */
    bool is_in_comment; /* One of C's kind. */
    int section_line;   /* 0 before the first. */
    bool is_default;
    struct settings trial; /* Where a row of the table reads a value into. */
};

PRINTF_LIKE(3) static void device_file_refuse(struct device_file *file, int line, const char *format, ...)
{
    char cause[ERROR_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    file->status =
        error_set(WEIR_ERR_INVALID, "WEIR_IB_DEVICE_FILE: %s:%d: %s", file->config->device_file, line, cause);
}

static void device_file_refuse_value(struct device_file *file, const char *key, const char *text, const char *expected)
{
    char quoted[SETTING_QUOTE_SIZE];
    escape_text(text, quoted, sizeof quoted);
    device_file_refuse(file, file->line_number, "%s: \"%s\" is not valid; expected %s", key, quoted, expected);
}

/* ---- Sections ---- */

static struct ib_model *device_file_section(const struct device_file *file)
{
    return &file->config->models[file->config->model_count - 1];
}

static void device_file_end_section(struct device_file *file)
{
    if (!file->section_line) return;
    struct ib_model *model = device_file_section(file);
    if (file->is_default && !model->vendors.count && !model->parts.count)
        model->vendors = model->parts = (struct ib_ids){.count = 1, .at = {0}};
    if (!model->vendors.count || !model->parts.count)
        device_file_refuse(file, file->section_line, "this section has no %s",
                           model->vendors.count ? "vendor_part_id" : "vendor_id");
}

static void device_file_begin_section(struct device_file *file)
{
    struct ib_config *config = file->config;
    struct ib_model *models = reallocarray(config->models, config->model_count + 1, sizeof *models);
    if (!models) {
        file->status = error_set(WEIR_ERR_NO_MEMORY, "no memory for the sections of %s", config->device_file);
        return;
    }
    config->models = models;
    models[config->model_count++] = (struct ib_model){.tuning = IB_TUNING_UNSET, .is_ignored = IB_UNSET};
    file->section_line = file->line_number;
}

/* ---- Keys ---- */

static void device_file_take_ids(struct device_file *file, const char *key, char *text, struct ib_ids *ids)
{
    for (char *item; file->status == WEIR_OK && (item = strsep(&text, "," SCAN_SPACES));) {
        uint64_t id;
        if (!*item) continue;
        if (scan_code(item, &id) != SCAN_OK || id > UINT32_MAX)
            device_file_refuse_value(file, key, item, "a list of numbers such as 713,0x15b3");
        else if (ids->count == IB_IDS_MAX)
            device_file_refuse(file, file->line_number, "%s has more than %d numbers", key, IB_IDS_MAX);
        else
            ids->at[ids->count++] = (uint32_t)id;
    }
}

/* Open MPI takes every number but 0 for yes. */
static int64_t device_file_take_switch(struct device_file *file, const char *key, char *text)
{
    uint64_t number;
    if (scan_code(text + (*text == '-'), &number) == SCAN_OK) return number != 0;
    bool is_on = false;
    if (value_switch.parse(&(struct value){.field = &is_on}, text) != SCAN_OK)
        device_file_refuse_value(file, key, text, "0 or 1");
    return is_on;
}

/* By the rules of the variable that would override it. */
static void device_file_take_as(struct device_file *file, const char *key, const char *text, const char *variable)
{
    struct setting row = *setting_named(variable);
    row.name = key;
    struct ib_tuning *tuning = &device_file_section(file)->tuning;
    file->trial.channel.ib.tuning = *tuning;
    if (setting_parse(&row, text, &file->trial) == WEIR_OK)
        *tuning = file->trial.channel.ib.tuning;
    else
        device_file_refuse(file, file->line_number, "%s", weir_last_error());
}

static void device_file_take(struct device_file *file, const char *key, char *text)
{
    struct ib_model *model = device_file_section(file);
    if (scan_is(key, "vendor_id"))
        device_file_take_ids(file, key, text, &model->vendors);
    else if (scan_is(key, "vendor_part_id"))
        device_file_take_ids(file, key, text, &model->parts);
    else if (scan_is(key, "mtu"))
        device_file_take_as(file, key, text, "WEIR_IB_MTU");
    else if (scan_is(key, "max_inline_data") && scan_is(text, "-1")) /* As much as the device takes. */
        model->tuning.inline_size = IB_INLINE_MAX;
    else if (scan_is(key, "max_inline_data"))
        device_file_take_as(file, key, text, "WEIR_IB_INLINE");
    else if (scan_is(key, "receive_queues"))
        device_file_take_as(file, key, text, "WEIR_IB_RECEIVE_QUEUES");
    else if (scan_is(key, "use_eager_rdma"))
        model->tuning.eager_rdma = device_file_take_switch(file, key, text);
    else if (scan_is(key, "ignore_device"))
        model->is_ignored = device_file_take_switch(file, key, text);
    else if (scan_is(key, "rdmacm_reject_causes_connect_error")) /* It works round Open MPI's own wire-up. */
        device_file_take_switch(file, key, text);
    else
        device_file_refuse_value(file, "key", key,
                                 "vendor_id, vendor_part_id, mtu, max_inline_data, use_eager_rdma, receive_queues or "
                                 "ignore_device");
}

/* Always succeeds, so that inih's result speaks of the syntax alone. */
static int device_file_on_key(void *context, const char *section, const char *key, const char *value)
{
    (void)section;
    struct device_file *file = context;
    char text[DEVICE_FILE_LINE_SIZE], name[SETTING_QUOTE_SIZE];
    snprintf(text, sizeof text, "%s", file->is_cut ? file->line + strcspn(file->line, "=:") + 1 : value);
    escape_text(key, name, sizeof name);
    if (!file->section_line)
        device_file_refuse(file, file->line_number, "%s comes before the first [section]", name);
    else if (scan_is_blank(text))
        device_file_refuse(file, file->line_number, "%s has no value", name);
    else
        device_file_take(file, key, scan_trim(text));
    return true;
}

/* ---- Lines ---- */

/* Open MPI has more kinds than inih knows. A section's name may hold anything. */
static void device_file_blank_comments(struct device_file *file, char *text)
{
    bool is_in_name = false;
    for (; *text; text++) {
        if (file->is_in_comment || (!is_in_name && scan_past(text, "/*"))) {
            bool ends = file->is_in_comment && scan_past(text, "*/");
            if (ends || !file->is_in_comment) *text++ = ' ';
            *text = ' ';
            file->is_in_comment = !ends;
        } else if (!is_in_name && (strchr("#;", *text) || scan_past(text, "//"))) {
            *text = '\0';
            return;
        } else if (strchr("[]", *text)) {
            is_in_name = *text == '[';
        }
    }
}

/* inih gets each line bare: it would take an indented one to continue the last, and it does not say where a section
 * begins. */
static char *device_file_next_line(char *buffer, int capacity, void *context)
{
    struct device_file *file = context;
    if (file->status != WEIR_OK || !fgets(file->line, sizeof file->line, file->stream)) return NULL;
    file->line_number++;
    if (!strchr(file->line, '\n') && !feof(file->stream)) {
        device_file_refuse(file, file->line_number, "the line is not text of up to %zu bytes", sizeof file->line - 2);
        return NULL;
    }
    char *start = file->line + (scan_past(file->line, "\xef\xbb\xbf") ? 3 : 0);
    device_file_blank_comments(file, start);
    start = scan_trim(start);
    if (*start == '[') {
        device_file_end_section(file);
        if (file->status == WEIR_OK) device_file_begin_section(file);
        const char *rest = scan_past(start + 1 + strspn(start + 1, SCAN_SPACES), "default");
        file->is_default = rest && scan_is(rest, "]");
    }
    /* If the buffer were full, inih would take the lines that follow for the rest of this one. */
    file->is_cut = snprintf(buffer, (size_t)capacity - 1, "%s", start) >= capacity - 1;
    return file->status == WEIR_OK ? buffer : NULL;
}

static weir_status_t device_file_unreadable(const struct ib_config *config)
{
    return error_set(WEIR_ERR_INVALID, "WEIR_IB_DEVICE_FILE: cannot read %s: %m", config->device_file);
}

static weir_status_t device_file_parse(struct device_file *file)
{
    int result = ini_parse_stream(device_file_next_line, file, device_file_on_key, file);
    if (ferror(file->stream)) return device_file_unreadable(file->config);
    if (result < 0) return error_set(WEIR_ERR_NO_MEMORY, "no memory for a line of %s", file->config->device_file);
    if (result > 0) device_file_refuse(file, result, "expected [section] or key = value");
    if (file->status == WEIR_OK && file->is_in_comment)
        device_file_refuse(file, file->line_number, "the file ends within a comment");
    if (file->status == WEIR_OK) device_file_end_section(file);
    return file->status;
}

weir_status_t device_file_read(struct ib_config *config)
{
    struct device_file file = {.config = config, .stream = fopen(config->device_file, "re")};
    if (!file.stream) return device_file_unreadable(config);
    weir_status_t status = device_file_parse(&file);
    fclose(file.stream);
    return status;
}
