/* How to reach a runtime: as a card, as a printable word, and as the list of addresses within both. */
#pragma once

#include "channels/channel.h"
#include "channels/tcp/address.h"

enum { TCP_IDENTITY_SIZE = 32, TCP_ADDRESSES_MAX = 32 };

struct tcp_addresses {
    size_t count;
    struct tcp_address at[TCP_ADDRESSES_MAX]; /* The best first. */
};

/* What a card says. Loopback is implied, at `port`. */
struct tcp_directions {
    uint8_t identity[TCP_IDENTITY_SIZE]; /* All zero for "host:port", where anyone may answer. */
    uint16_t port;
    struct tcp_addresses addresses;
};

/* Leaves out one that is there already, or that there is no room for. */
void tcp_addresses_add(struct tcp_addresses *addresses, struct tcp_address address);
/* Adds what a person typed. It may wait for a name server. */
weir_status_t tcp_addresses_resolve(struct tcp_addresses *addresses, const struct endpoint *endpoint);

/* Packs as many as fit, and gives the bytes used. Only stated addresses keep their ports; the others get `port`. */
size_t tcp_addresses_pack(const struct tcp_addresses *addresses, uint8_t *bytes, size_t capacity);
void tcp_addresses_unpack(const uint8_t *bytes, size_t size, uint16_t port, struct tcp_addresses *addresses);

void tcp_card_write(const struct tcp_directions *directions, struct card *card);
void tcp_card_read(const struct card *card, struct tcp_directions *directions);

static inline const uint8_t *tcp_card_identity(const struct card *card)
{
    return (const uint8_t *)card->bytes;
}

void tcp_card_to_text(const struct card *card, char text[WEIR_ADDRESS_SIZE]);
/* Also from "host:port", for which it may wait for a name server. */
weir_status_t tcp_card_from_text(const char *text, struct card *card);
