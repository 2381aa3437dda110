/* Which ranks of which jobs this process is, and how many runtimes it has opened as each. */
#pragma once

#include <stdbool.h>

/* The other calls come between these two. */
void memberships_hold(void);
void memberships_release(void);

/* Whether the rank is a process that this one was forked from. */
bool membership_is_inherited(const char *job, int rank);

/* False if another process of this user and host holds the rank, such as the one that started this one. `claim` gets a
 * socket that holds it for this process while it is open, or -1. */
bool membership_claim(const char *job, int rank, int *claim);

/* Finds or makes the record for the runtimes of one name. NULL without memory. */
struct membership *membership_add(const char *job, int rank, const char *name);

/* Numbers those runtimes from 0. Only the latest number can be returned; returning another does nothing. */
unsigned membership_take_number(struct membership *membership);
void membership_return_number(struct membership *membership, unsigned number);
