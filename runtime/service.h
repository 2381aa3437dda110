/* Peers outside the job: listening for them, connecting to them, and sending them away. */
#pragma once

#include <weir.h>

/* At the close: no new path comes up, and calls of weir_connect return. */
void service_withdraw(struct weir *weir);
