/* The subcommands of `weir`. Each gets its own name as argv[0], and returns the exit status. */
#pragma once

enum { EXIT_USAGE = 2 };

int run_command(int argc, char **argv);
int info_command(int argc, char **argv);
int perf_command(int argc, char **argv);
