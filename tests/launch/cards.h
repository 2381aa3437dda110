/* A rank's part in assembling a job, with made-up cards in place of channels, so that every byte can be checked. */
#pragma once

#include "channels/channel.h"
#include "runtime/launch/launch.h"

/* The harness has its own. */
#undef MICROSECOND
#undef MILLISECOND
#undef SECOND
#include "support/support.h"

struct attendance {
    struct settings settings;
    struct launch launch;
};

/* The settings are a line such as "WEIR_A=1 WEIR_B=2", and must be valid. Leave whatever the others return. */
weir_status_t attendance_join(struct attendance *attendance, const char *settings);
weir_status_t attendance_share(struct attendance *attendance);
void attendance_leave(struct attendance *attendance);

/* All three. `strays` may be NULL. */
weir_status_t assemble(const char *settings, uint64_t *strays);
