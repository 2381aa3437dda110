/* An allgather among the processes of one host, through rank 0's socket. */
#pragma once

#include "runtime/base/clock.h"
#include "runtime/base/local_socket.h"

#include <weir.h>

struct assembly {
    char name[LOCAL_NAME_SIZE];
    int rank, size;
    int64_t deadline;
    char *table;
    size_t entry_size;
};

weir_status_t assembly_run(const struct assembly *assembly);
