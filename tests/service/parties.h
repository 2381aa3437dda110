/* Runtimes outside any job, and the ties between them. */
#pragma once

#include "support/support.h"

/* Rows for a body that opens its own parties: all in one process, where TSan sees both ends, or in two. */
#define ALONE(function) SCENARIO(function), .roles = 1, .starts_closed = true
#define APART(function) SCENARIO(function), .starts_closed = true

enum { SERVER, CLIENT };
enum { BOARD_PORT, BOARD_FIRST_FREE };

struct party {
    weir_t *weir;
    weir_lane_t *lane;               /* Lane 0, high. */
    char address[WEIR_ADDRESS_SIZE]; /* Once it listens. */
    int port;
};

/* One party, and its number for another. */
struct end {
    weir_t *weir;
    weir_lane_t *lane;
    int peer;
};

struct tie {
    struct end server, client;
};

/* The settings may be NULL. */
struct party party_open(const struct role *role, const char *settings);
/* It listens at a free port of 127.0.0.1. */
struct party server_open(const struct role *role, const char *settings);
void party_listen(struct party *party, const char *host, const char *host_to_dial);
void party_close(const struct party *party);
/* For one that was evicted, and so may have lost messages. */
void party_abandon(const struct party *party);

/* Each takes the JOINED event, which must be the next. */
struct end party_connect(const struct party *party, const char *address);
struct end party_accept(const struct party *party);
struct tie tie_up(const struct party *server, const struct party *client);
/* For roles SERVER and CLIENT, each in its own process. Opens `party`. */
struct end tie_roles(const struct role *role, const char *settings, struct party *party);

/* A patterned message, while one thread plays both ends. */
void pass_message(struct end from, struct end to, size_t length);
/* Small and large ones, both ways. */
void check_tie_works(struct tie tie);
/* A new client with these settings joins, passes messages and leaves. */
void check_client_is_served(const struct role *role, const char *settings, const struct party *server);

weir_event_t next_event(weir_t *weir);
void expect_event(struct end end, weir_event_kind_t kind);
void expect_no_event(weir_t *weir);
/* New operations are refused, and weir_peer_status gives a reason that contains `part`. */
void expect_lost(struct end end, const char *part);
void expect_connect_fails(const struct party *party, const char *address, weir_status_t status, const char *part);

/* A socket that holds a port of 127.0.0.1, and never answers. Unless it listens, calls are refused. */
int mute_port_open(bool listens, char address[WEIR_ADDRESS_SIZE]);

size_t heap_in_use(void);
size_t descriptors_in_use(void);
