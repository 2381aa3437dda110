/* Opens runtimes on hosts, and asks them about their peers. */
#pragma once

#include "support/role.h"

/* Where a job of a host pair meets. */
#define PAIR_ROOT "WEIR_ROOT=10.0.0.1:4000"

/* Both roles call it. Role n becomes rank n on host n of a new pair, with no contact made. */
void pair_open(struct role *role, int links, const char *settings);

/* The same, and then waits until each link is a path. Returns lane 0, which is high. */
weir_lane_t *pair_connect(struct role *role, int links, const char *settings);

/* A runtime that is a job of one. The settings may be NULL. */
weir_t *open_alone(const struct role *role, const char *settings);

enum { CLIENT, SERVER };

/* CLIENT connects, and SERVER waits for it. Each gets its number for the other. */
int join_at(const struct role *role, const char *address);

/* Every role calls it, and gets what weir_address gives to SERVER. */
void share_address(const struct role *role, char address[WEIR_ADDRESS_SIZE]);

int paths_up(weir_t *weir, int peer);
weir_path_t path_by_link(weir_t *weir, int peer, int link);

/* Checks what weir_peer_status gives, and a part of its text. */
void check_peer(weir_t *weir, int peer, weir_status_t status, const char *part);

/* Fails the test if more than `limit` has passed since `start`. */
void check_within(int64_t start, int64_t limit);
