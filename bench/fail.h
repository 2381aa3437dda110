/* Ends a benchmark that cannot go on. */
#pragma once

/* From any thread. The launcher then ends the other ranks. */
_Noreturn void bench_fail(const char *format, ...) __attribute__((cold, format(printf, 1, 2)));
