/* The file of device parameters that WEIR_IB_DEVICE_FILE names. */
#pragma once

#include "runtime/settings/settings.h"

/* Fills in `models`, which the caller frees whatever the result. A mistake is reported with its file and line. */
weir_status_t device_file_read(struct ib_config *config);
