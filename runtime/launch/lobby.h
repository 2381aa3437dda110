/* Rank 0's port at WEIR_ROOT, and the callers there that have yet to prove the key. */
#pragma once

#include "runtime/launch/root_call.h"

#include <poll.h>

enum { LOBBY_DOORS = 8, LOBBY_SEATS = 128, LOBBY_WATCHES = LOBBY_DOORS + LOBBY_SEATS };

struct lobby {
    struct meeting *meeting;
    struct root_call call;  /* Has the addresses. */
    int doors[LOBBY_DOORS]; /* Listeners. */
    size_t door_count;      /* 0 while another runtime may have the port. */
    int64_t doors_moved;    /* When they last opened or shut. */
    char where[160];        /* The addresses that it listens on. */
    struct lobby_seat {
        struct line line;
        int64_t since;
    } seats[LOBBY_SEATS];
};

/* Waits for the port, if need be. Close it whatever this returns; closing twice is harmless. */
weir_status_t lobby_open(struct lobby *lobby, struct meeting *meeting);
void lobby_close(struct lobby *lobby);

/* Fills in what to poll, and returns how many. It may bring `deadline` forward. */
size_t lobby_watches(struct lobby *lobby, struct pollfd watches[LOBBY_WATCHES], int64_t *deadline);

/* Does what can be done without waiting. It stops early at a caller that has proved the key: then `caller` is a line
 * with a MEMO_INTRODUCTION, now the user's to close. Otherwise its socket is -1. */
weir_status_t lobby_serve(struct lobby *lobby, struct line *caller);

/* Lets the other runtimes that rank 0 is opening have a turn at the port. */
void lobby_stand_aside(struct lobby *lobby);
