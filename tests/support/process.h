/* What /proc says about threads and memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum { MAX_THREADS = 128 };

struct thread_status {
    pid_t id;
    char name[16];
    char state;        /* 'R' running, 'S' asleep, 'T' stopped, and so on. */
    uint64_t blocked;  /* Bit n - 1 for signal n. */
    uint64_t switches; /* Context switches of both kinds. */
};

/* False if there is no such thread. */
bool thread_read_status(pid_t process, pid_t id, struct thread_status *status);

/* Lists the threads whose names start with `prefix`, and returns how many there are. `threads` may be NULL. */
size_t process_threads(pid_t process, const char *prefix, struct thread_status threads[MAX_THREADS]);

/* How many threads this process has, including the one that a sanitizer starts along with the first. */
size_t process_thread_baseline(void);

bool process_is_stopped(pid_t process);

/* Whether all of Weir's own threads in this process are asleep. */
bool weir_threads_are_asleep(void);

/* A line such as "RssAnon: 12 kB" of a file such as /proc/self/status, in bytes. */
size_t proc_size(const char *path, const char *field);

/* The number of the nth CPU that this thread may run on. Skips the test if there are too few. */
int allowed_core(int index);

/* Binds every thread, a sanitizer's included. */
void process_bind(int core);
