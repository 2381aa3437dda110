/* Numbered streams of small and large messages, on a high and a low lane, in both directions. */
#pragma once

#include "support/role.h"

/* Roles 0 and 1 call it. Once the streams are at full speed, role 0 runs `mishap` on a thread of its own, and they go
 * on until well after it has returned. Fails if a message is lost, doubled or out of order. Uses the board's last
 * number. */
void streams_run_through(const struct role *role, void (*mishap)(const struct role *role));
