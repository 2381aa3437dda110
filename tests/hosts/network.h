/* Hosts as network namespaces, the links between them, and what can befall those. It needs iproute2 and nftables. */
#pragma once

#include "support/role.h"

/* Replaces hosts 0 to count - 1 with new ones that have only loopback. One role builds the network. */
void hosts_create(int count);

/* Every role calls it, before it starts a thread. It waits for the role that builds the network. */
void host_enter(const struct role *role, int host);

/* Runs shell commands, and fails the test if one of them fails. */
void host_run(int host, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Link n is "ethn" at both ends, and has no addresses but these, which are separated by spaces. */
void link_create(int link, int host, const char *addresses, int other_host, const char *other_addresses);

/* Hosts 0 and 1 with so many links. On link n, they are 10.0.n.1 and 10.0.n.2. */
void host_pair_create(int links);

/* The host drops all that arrives by the link: silently, or answering with a reset. */
void link_deafen(int host, int link);
void link_reset(int host, int link);
/* It drops only packets within these lengths, and so only one of a path's connections. */
void link_deafen_to_lengths(int host, int link, int shortest, int longest);

/* These are for links between hosts 0 and 1, and act on both directions. */
void link_silence(int link);
void link_limit(int link, int megabits);
/* Undoes link_silence, for every link. */
void links_restore(void);

/* Takes it down at host 0. */
void link_cut(int link);

/* At the crawl, a large message stays under way for as long as a test needs. */
enum { CRAWL_MEGABITS = 4, FULL_MEGABITS = 10000 };

/* What the kernel of the caller's host has sent on the link. */
uint64_t link_bytes_sent(int link);
