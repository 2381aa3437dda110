/* Packs addresses into cards, and cards into words. docs/network.md has the format. */
#include "channels/tcp/card.h"

#include "runtime/base/error.h"
#include "runtime/base/escape.h"

#include <sodium.h>

#define TCP_WORD_PREFIX "weir1-"
#define TCP_WORD_SPACES " \t\r\n"

/* An entry is a tag and an address, then a port if it is stated, and then a scope if it has one. Tag 0 ends a list. */
enum { TCP_TAG_IPV4 = 1, TCP_TAG_IPV6, TCP_TAG_LINK_LOCAL, TCP_TAG_FORM = 3, TCP_TAG_STATED = 4, TCP_TAG_SCOPED = 8 };
enum { TCP_CARD_HEAD = TCP_IDENTITY_SIZE + 2, TCP_WORD_CHECK_SIZE = 3 };

_Static_assert(sizeof TCP_WORD_PREFIX + sodium_base64_ENCODED_LEN(CHANNEL_CARD_SIZE + TCP_WORD_CHECK_SIZE,
                                                                  sodium_base64_VARIANT_URLSAFE_NO_PADDING) <=
                   WEIR_ADDRESS_SIZE,
               "a full card fits in a word");

/* Each form leaves out a start that it implies. */
static const struct {
    size_t implied;
    uint8_t start[12];
} tcp_tag_forms[] = {
    [TCP_TAG_IPV4] = {12, {[10] = 0xff, 0xff}},
    [TCP_TAG_IPV6] = {0, {0}},
    [TCP_TAG_LINK_LOCAL] = {8, {0xfe, 0x80}},
};

void tcp_addresses_add(struct tcp_addresses *addresses, struct tcp_address address)
{
    for (size_t i = 0; i < addresses->count; i++)
        if (tcp_address_is_same(&addresses->at[i], &address) && addresses->at[i].port == address.port) return;
    if (addresses->count < TCP_ADDRESSES_MAX) addresses->at[addresses->count++] = address;
}

weir_status_t tcp_addresses_resolve(struct tcp_addresses *addresses, const struct endpoint *endpoint)
{
    struct addrinfo *list;
    weir_status_t status = endpoint_resolve(endpoint, &list);
    if (status != WEIR_OK) return status;
    for (const struct addrinfo *entry = list; entry; entry = entry->ai_next) {
        struct tcp_address address = tcp_address_of(entry->ai_addr);
        address.is_stated = true;
        tcp_addresses_add(addresses, address);
    }
    freeaddrinfo(list);
    return WEIR_OK;
}

static uint8_t *tcp_put_number(uint8_t *bytes, size_t width, uint32_t number)
{
    while (width--) *bytes++ = (uint8_t)(number >> 8 * width);
    return bytes;
}

static uint32_t tcp_get_number(const uint8_t *bytes, size_t width)
{
    uint32_t number = 0;
    while (width--) number = number << 8 | *bytes++;
    return number;
}

static uint8_t tcp_tag_of(const struct tcp_address *address)
{
    uint8_t tag = tcp_address_is_ipv4(address) ? TCP_TAG_IPV4 : TCP_TAG_IPV6;
    if (memcmp(&address->ip, tcp_tag_forms[TCP_TAG_LINK_LOCAL].start, 8) == 0) tag = TCP_TAG_LINK_LOCAL;
    if (address->is_stated) tag |= address->scope ? TCP_TAG_STATED | TCP_TAG_SCOPED : TCP_TAG_STATED;
    return tag;
}

static size_t tcp_tag_entry_size(uint8_t tag)
{
    return 1 + sizeof(struct in6_addr) - tcp_tag_forms[tag & TCP_TAG_FORM].implied + (tag & TCP_TAG_STATED ? 2 : 0) +
           (tag & TCP_TAG_SCOPED ? 4 : 0);
}

size_t tcp_addresses_pack(const struct tcp_addresses *addresses, uint8_t *bytes, size_t capacity)
{
    uint8_t *next = bytes;
    for (const struct tcp_address *address = addresses->at; address < addresses->at + addresses->count; address++) {
        uint8_t tag = tcp_tag_of(address);
        if ((size_t)(next - bytes) + tcp_tag_entry_size(tag) > capacity) continue;
        size_t implied = tcp_tag_forms[tag & TCP_TAG_FORM].implied;
        *next++ = tag;
        next = mempcpy(next, address->ip.s6_addr + implied, sizeof address->ip - implied);
        if (tag & TCP_TAG_STATED) next = tcp_put_number(next, 2, address->port);
        if (tag & TCP_TAG_SCOPED) next = tcp_put_number(next, 4, address->scope);
    }
    return (size_t)(next - bytes);
}

void tcp_addresses_unpack(const uint8_t *bytes, size_t size, uint16_t port, struct tcp_addresses *addresses)
{
    addresses->count = 0;
    for (const uint8_t *end = bytes + size; bytes < end;) {
        uint8_t tag = *bytes;
        if (!(tag & TCP_TAG_FORM) || tcp_tag_entry_size(tag) > (size_t)(end - bytes)) return;
        size_t implied = tcp_tag_forms[tag & TCP_TAG_FORM].implied;
        struct tcp_address address = {.port = port, .is_stated = tag & TCP_TAG_STATED};
        memcpy(address.ip.s6_addr, tcp_tag_forms[tag & TCP_TAG_FORM].start, implied);
        memcpy(address.ip.s6_addr + implied, bytes + 1, sizeof address.ip - implied);
        bytes += 1 + sizeof address.ip - implied;
        if (tag & TCP_TAG_STATED) address.port = (uint16_t)tcp_get_number(bytes, 2), bytes += 2;
        if (tag & TCP_TAG_SCOPED) address.scope = tcp_get_number(bytes, 4), bytes += 4;
        tcp_addresses_add(addresses, address);
    }
}

void tcp_card_write(const struct tcp_directions *directions, struct card *card)
{
    *card = (struct card){0};
    uint8_t *next = mempcpy(card->bytes, directions->identity, TCP_IDENTITY_SIZE);
    next = tcp_put_number(next, 2, directions->port);
    tcp_addresses_pack(&directions->addresses, next, sizeof *card - TCP_CARD_HEAD);
}

void tcp_card_read(const struct card *card, struct tcp_directions *directions)
{
    const uint8_t *bytes = (const uint8_t *)card->bytes;
    memcpy(directions->identity, bytes, TCP_IDENTITY_SIZE);
    directions->port = (uint16_t)tcp_get_number(bytes + TCP_IDENTITY_SIZE, 2);
    tcp_addresses_unpack(bytes + TCP_CARD_HEAD, sizeof *card - TCP_CARD_HEAD, directions->port, &directions->addresses);
}

/* ---- Words ---- */

/* A word holds a check of the card, so that one that was cut short is refused, and the card less its last zeros. */
struct tcp_word {
    uint8_t check[TCP_WORD_CHECK_SIZE];
    struct card card;
};

static struct tcp_word tcp_word_of(const struct card *card)
{
    uint8_t hash[crypto_generichash_BYTES_MIN];
    crypto_generichash(hash, sizeof hash, (const uint8_t *)card, sizeof *card, NULL, 0);
    struct tcp_word word = {.card = *card};
    memcpy(word.check, hash, sizeof word.check);
    return word;
}

void tcp_card_to_text(const struct card *card, char text[WEIR_ADDRESS_SIZE])
{
    struct tcp_word word = tcp_word_of(card);
    size_t size = sizeof *card;
    while (size && !card->bytes[size - 1]) size--;
    sodium_bin2base64(stpcpy(text, TCP_WORD_PREFIX), WEIR_ADDRESS_SIZE - strlen(TCP_WORD_PREFIX),
                      (const uint8_t *)&word, sizeof word.check + size, sodium_base64_VARIANT_URLSAFE_NO_PADDING);
}

static bool tcp_card_from_word(const char *text, struct card *card)
{
    text += strspn(text, TCP_WORD_SPACES);
    if (strncmp(text, TCP_WORD_PREFIX, strlen(TCP_WORD_PREFIX)) != 0) return false;
    text += strlen(TCP_WORD_PREFIX);
    struct tcp_word word = {0};
    if (sodium_base642bin((uint8_t *)&word, sizeof word, text, strlen(text), TCP_WORD_SPACES, NULL, NULL,
                          sodium_base64_VARIANT_URLSAFE_NO_PADDING) != 0)
        return false;
    *card = word.card;
    struct tcp_word expected = tcp_word_of(card);
    return memcmp(word.check, expected.check, sizeof word.check) == 0;
}

weir_status_t tcp_card_from_text(const char *text, struct card *card)
{
    if (tcp_card_from_word(text, card)) return WEIR_OK;
    struct endpoint endpoint;
    if (!endpoint_parse(text, &endpoint) || !endpoint.port) {
        char quoted[100];
        escape_text(text, quoted, sizeof quoted);
        return error_set(WEIR_ERR_INVALID,
                         "\"%s\" is no address; expected host:port, [IPv6]:port, or all of what weir_address gave",
                         quoted);
    }
    struct tcp_directions directions = {.port = (uint16_t)endpoint.port};
    weir_status_t status = tcp_addresses_resolve(&directions.addresses, &endpoint);
    if (status != WEIR_OK) return status;
    /* Whoever dials what a server listens at, such as ":4000", means this host. */
    for (size_t i = 0; i < directions.addresses.count; i++) {
        struct tcp_address *address = &directions.addresses.at[i];
        if (!tcp_address_is_wildcard(address)) continue;
        address->ip = tcp_address_is_ipv4(address) ? tcp_address_of_ipv4(INADDR_LOOPBACK, 0).ip : in6addr_loopback;
    }
    tcp_card_write(&directions, card);
    return WEIR_OK;
}
