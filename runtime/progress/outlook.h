/* What a look for work came to. */
#pragma once

enum outlook {
    OUTLOOK_IDLE,   /* Nothing to do until a doorbell rings. */
    OUTLOOK_LATER,  /* Something is unfinished of which no doorbell will tell: look again soon. */
    OUTLOOK_WORKED, /* There may be more. */
};

static inline enum outlook outlook_join(enum outlook a, enum outlook b)
{
    return a > b ? a : b;
}
