/* `weir info` for programs: one JSON object. Each step returns false if cJSON runs out of memory. */
#include "info.h"

#include <cJSON.h>
#include <stdio.h>

static cJSON *append_object(cJSON *array)
{
    cJSON *object = array ? cJSON_CreateObject() : NULL;
    cJSON_AddItemToArray(array, object);
    return object;
}

static bool add_channels(cJSON *array, const weir_t *weir)
{
    bool added = true;
    const weir_channel_info_t *channel;
    for (size_t i = 0; added && (channel = weir_channel_at(weir, i)); i++) {
        cJSON *object = append_object(array);
        added = cJSON_AddStringToObject(object, "name", channel->name) &&
                cJSON_AddBoolToObject(object, "available", channel->available) &&
                cJSON_AddStringToObject(object, "detail", channel->detail);
    }
    return added;
}

static bool add_topology(cJSON *object, const struct info_topology *topology)
{
    return cJSON_AddNumberToObject(object, "packages", topology->packages) &&
           cJSON_AddNumberToObject(object, "numa_nodes", topology->numa_nodes) &&
           cJSON_AddNumberToObject(object, "cores", topology->cores) &&
           cJSON_AddNumberToObject(object, "cpus", topology->cpus) &&
           cJSON_AddStringToObject(object, "binding", topology->binding);
}

static bool add_settings(cJSON *array, const weir_t *weir)
{
    bool added = true;
    const weir_setting_info_t *setting;
    for (size_t i = 0; added && (setting = weir_setting_at(weir, i)); i++) {
        cJSON *object = append_object(array);
        added = cJSON_AddStringToObject(object, "name", setting->name) &&
                cJSON_AddStringToObject(object, "value", setting->value) &&
                cJSON_AddStringToObject(object, "origin", setting->origin) &&
                cJSON_AddStringToObject(object, "default", setting->initial) &&
                cJSON_AddStringToObject(object, "allowed", setting->allowed) &&
                cJSON_AddStringToObject(object, "help", setting->help);
    }
    return added;
}

bool info_print_json(const weir_t *weir, const struct info_topology *topology)
{
    cJSON *root = cJSON_CreateObject();
    bool complete = cJSON_AddStringToObject(root, "version", WEIR_VERSION) &&
                    add_channels(cJSON_AddArrayToObject(root, "channels"), weir) &&
                    add_topology(cJSON_AddObjectToObject(root, "topology"), topology) &&
                    add_settings(cJSON_AddArrayToObject(root, "settings"), weir);
    char *text = complete ? cJSON_Print(root) : NULL;
    bool printed = text != NULL;
    if (printed) puts(text);
    cJSON_free(text);
    cJSON_Delete(root);
    return printed;
}
