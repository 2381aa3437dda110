/* Calling WEIR_ROOT until rank 0 answers. */
#pragma once

#include "runtime/base/endpoint.h"
#include "runtime/launch/line.h"

/* Rank 0 has one port for all the runtimes that it is opening. Asked for another's, it lets go of the port for a while,
 * once it has had it for a tenure. A caller that was sent elsewhere is back within both spans. */
#define ROOT_TENURE (50 * MILLISECOND)
#define ROOT_ABSENCE (20 * MILLISECOND)
#define ROOT_RECALL (10 * MILLISECOND)

enum { ROOT_ADDRESS_SIZE = 72 };

struct root_call {
    const struct meeting *meeting;
    struct line line;
    struct addrinfo *addresses; /* As last resolved; NULL if that failed. */
    int64_t since;
    unsigned tries, recalls;
    bool was_sent_elsewhere;
    char tried[200]; /* What came of each address in the latest try. */
    char heard[200]; /* The latest answer from something that listens. It outlasts refusals, as it says more. */
};

weir_status_t root_call_init(struct root_call *call, const struct meeting *meeting);
void root_call_release(struct root_call *call);

/* Each try is these three. The second gives WEIR_OK with `line` open, or WEIR_ERR_TIMEOUT to go on trying; the third is
 * false at the deadline. */
void root_call_resolve(struct root_call *call);
weir_status_t root_call_dial(struct root_call *call);
bool root_call_pause(struct root_call *call);

/* Takes over the error in a MEMO_FAILURE. */
weir_status_t root_call_failure(struct root_call *call);

/* A socket that does not block, and never keeps a later one from the port; or -1, with errno set. */
int root_socket(const struct addrinfo *address);

void root_address_text(const struct addrinfo *address, char text[ROOT_ADDRESS_SIZE]);
