/* The memory that the roles of one job share behind Weir's back. Private to the harness. */
#pragma once

#include "support/job.h"
#include "support/role.h"

#include <stdatomic.h>
#include <sys/types.h>

enum { LOG_LINES = 256, LOG_LINE_SIZE = 512 };

struct seat {
    _Atomic pid_t pid;
    atomic_uint meetings; /* How many this role has come to. */
    atomic_bool doomed;   /* It is to die by SIGKILL, and nobody waits for it. */
};

struct log_line {
    atomic_int level; /* 0 until written. release: the text; see role_count_warnings */
    char text[LOG_LINE_SIZE];
};

struct stage {
    struct scenario scenario;
    char job[33];
    int round;
    weir_t *shared_runtime; /* In LAYOUT_THREADS. */
    struct seat seats[MAX_ROLES];
    atomic_uint log_count;
    struct log_line log[LOG_LINES];
    _Atomic uint64_t board[BOARD_SIZE];
};

/* Plays one role from start to end, on the calling thread. */
void role_play(struct stage *stage, int index);
