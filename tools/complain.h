/* How the `weir` command tells its user that something is wrong. */
#pragma once

/* Writes one line to standard error, with control characters escaped. "%m" stands for errno's text. */
__attribute__((format(printf, 1, 2))) void complain(const char *format, ...);

/* Explains why getopt_long refused `argument`. Its option string must ask for ':' to mean a missing value. */
void complain_of_option(const char *command, const char *argument, int refusal);
