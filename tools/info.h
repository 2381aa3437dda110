/* The forms in which `weir info` prints to standard output. */
#pragma once

#include <weir.h>

#include <stdbool.h>

struct info_topology {
    int packages, numa_nodes, cores, cpus;
    char *binding; /* A list of CPUs, such as "0-3,8". */
};

void info_print_text(const weir_t *weir, const struct info_topology *topology);
bool info_print_json(const weir_t *weir, const struct info_topology *topology); /* False if out of memory. */
void info_print_markdown(const weir_t *weir);
