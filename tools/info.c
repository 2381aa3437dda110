/* `weir info`: opens a runtime, and shows what it found in the form asked for. */
#include "info.h"

#include "commands.h"
#include "complain.h"
#include "host.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

enum form { FORM_TEXT, FORM_JSON, FORM_MARKDOWN };

#define CLOSE_TIMEOUT INT64_C(1000000000)

static const char usage[] = "Usage: weir info [--json | --markdown]\n"
                            "\n"
                            "Shows the channels, the topology, and each setting with its value and origin.\n"
                            "\n"
                            "  --json      the same, as JSON\n"
                            "  --markdown  the settings reference instead\n";

static bool print_with_topology(const weir_t *weir, enum form form)
{
    struct host host;
    if (!host_load(&host)) return false;
    struct info_topology topology = {
        .packages = hwloc_get_nbobjs_by_type(host.topology, HWLOC_OBJ_PACKAGE),
        .numa_nodes = hwloc_get_nbobjs_by_type(host.topology, HWLOC_OBJ_NUMANODE),
        .cores = hwloc_get_nbobjs_by_type(host.topology, HWLOC_OBJ_CORE),
        .cpus = hwloc_get_nbobjs_by_type(host.topology, HWLOC_OBJ_PU),
    };
    bool had_memory = hwloc_bitmap_list_asprintf(&topology.binding, host.binding) >= 0;
    if (had_memory && form == FORM_TEXT) info_print_text(weir, &topology);
    if (had_memory && form == FORM_JSON) had_memory = info_print_json(weir, &topology);
    if (!had_memory) complain("out of memory");
    free(topology.binding);
    host_release(&host);
    return had_memory;
}

static bool print_form(const weir_t *weir, enum form form)
{
    if (form != FORM_MARKDOWN) return print_with_topology(weir, form);
    info_print_markdown(weir);
    return true;
}

static int show(enum form form)
{
    weir_t *weir;
    if (weir_open(NULL, &weir) == WEIR_OK) {
        bool printed = print_form(weir, form);
        if (weir_close(weir, CLOSE_TIMEOUT) == WEIR_OK) return printed ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    complain("%s", weir_last_error());
    return EXIT_FAILURE;
}

int info_command(int argc, char **argv)
{
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'},
        {"markdown", no_argument, NULL, 'm'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    enum form form = FORM_TEXT;
    while (optind < argc) {
        const char *argument = argv[optind];
        int option = getopt_long(argc, argv, "+:h", options, NULL);
        switch (option) {
        case 'j': form = FORM_JSON; break;
        case 'm': form = FORM_MARKDOWN; break;
        case 'h': fputs(usage, stdout); return EXIT_SUCCESS;
        default: complain_of_option("info", argument, option); return EXIT_USAGE;
        }
    }
    return show(form);
}
