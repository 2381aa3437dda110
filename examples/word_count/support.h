/* Errors, memory and printing, for a program that stops at its first failure. */
#pragma once

#include <stdio.h>
#include <weir.h>

/* Prints "word_count: SUBJECT: REASON". */
void complain(const char *subject, const char *reason);

/* Complains and ends this process, from any thread. The launcher then ends the other ranks. */
_Noreturn void fail(const char *subject, const char *reason);
void check(weir_status_t status, const char *doing);

/* Neither returns NULL. `allocate` zeroes. */
void *allocate(size_t count, size_t size);
void *reallocate(void *memory, size_t size);

/* Writes what a terminal could take for a command as \xNN. */
void write_printable(const char *text, size_t length, FILE *stream);
