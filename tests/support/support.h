/* All that a black-box test needs, in one include. */
#pragma once

#include "support/check.h"
#include "support/counters.h"
#include "support/job.h"
#include "support/operation.h"
#include "support/pattern.h"
#include "support/process.h"
#include "support/role.h"
#include "support/series.h"
#include "support/settings.h"
#include "support/streams.h"
#include "support/suite.h"
#include "support/waiter.h"
#include "support/window.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
