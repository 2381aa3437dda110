/* The `weir` command: picks the subcommand. */
#include "commands.h"
#include "complain.h"

#include <weir.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct command {
    const char *name;
    int (*main)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"run", run_command, "start a job on this host"},
    {"info", info_command, "show the channels, the topology and the settings"},
    {"perf", perf_command, "measure latency, message rate and bandwidth"},
    {0},
};

static void print_usage(FILE *stream)
{
    fputs("Usage: weir COMMAND [ARGUMENT]...\n       weir --help | --version\n\n", stream);
    for (const struct command *command = commands; command->name; command++)
        fprintf(stream, "  %-6s%s\n", command->name, command->summary);
    fputs("\n`weir COMMAND --help` says more.\n", stream);
}

static int dispatch(int argc, char **argv)
{
    for (const struct command *command = commands; command->name; command++)
        if (strcmp(argv[0], command->name) == 0) return command->main(argc, argv);

    if (strcmp(argv[0], "--help") == 0 || strcmp(argv[0], "-h") == 0) {
        print_usage(stdout);
        return EXIT_SUCCESS;
    }
    if (strcmp(argv[0], "--version") == 0) {
        puts("weir " WEIR_VERSION);
        return EXIT_SUCCESS;
    }
    complain("\"%s\" is not a command; see `weir --help`", argv[0]);
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    int status = dispatch(argc - 1, argv + 1);
    if (fflush(stdout) == 0 && !ferror(stdout)) return status;
    complain("cannot write the output: %m");
    return EXIT_FAILURE;
}
