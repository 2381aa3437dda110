/* What a lane does besides reading its rings: its inbox, its finished transfers, and what it had to put off. */
#pragma once

#include "runtime/lane.h"

/* True if there was any. */
bool chores_read_mail(struct weir_lane *lane, size_t budget) REQUIRES(LANE_LOCK);
enum outlook chores_do(struct weir_lane *lane) REQUIRES(LANE_LOCK);

/* For a transfer that the bulk engine is done with. */
void chores_conclude(struct weir_lane *lane, struct transfer *transfer) REQUIRES(LANE_LOCK);
