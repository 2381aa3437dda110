/* Finds out where this process runs, and judges how near another is. */
#include "runtime/launch/whereabouts.h"

#include "runtime/base/error.h"
#include "runtime/base/escape.h"

#include <endian.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define BOOT_ID_PATH "/proc/sys/kernel/random/boot_id"
#define NETWORK_PATH "/proc/thread-self/ns/net" /* A thread may have a namespace of its own. */

_Static_assert(sizeof(struct whereabouts) == 256, "other versions expect this size");

weir_status_t whereabouts_find(int rank, int size, struct whereabouts *own)
{
    *own = (struct whereabouts){.version = WEIR_VERSION,
                                .cards_size = htole32(CHANNEL_KINDS * sizeof(struct card)),
                                .rank = htole32((uint32_t)rank),
                                .size = htole32((uint32_t)size),
                                .user = htole32(geteuid())};
    struct stat network;
    if (stat(NETWORK_PATH, &network) != 0) return error_set(WEIR_ERR_SYSTEM, "cannot look at " NETWORK_PATH ": %m");
    own->network_device = htole64(network.st_dev);
    own->network_inode = htole64(network.st_ino);

    weir_status_t status = WEIR_OK;
    int file = open(BOOT_ID_PATH, O_RDONLY | O_CLOEXEC);
    if (file < 0 || read(file, own->boot_id, sizeof own->boot_id) <= 0)
        status = error_set(WEIR_ERR_SYSTEM, "cannot read " BOOT_ID_PATH ": %m");
    if (file >= 0) close(file);
    return status;
}

weir_status_t whereabouts_check(const struct whereabouts *own, const struct whereabouts *other, int rank)
{
    if (memcmp(own->version, other->version, sizeof own->version) != 0 || own->cards_size != other->cards_size) {
        char version[sizeof other->version + 1] = "", shown[sizeof version];
        memcpy(version, other->version, sizeof other->version);
        escape_text(version, shown, sizeof shown);
        return error_set(
            WEIR_ERR_INVALID, "rank %d runs Weir %s (%u bytes of addresses), but rank %u runs %s (%u); use one version",
            rank, shown, le32toh(other->cards_size), le32toh(own->rank), own->version, le32toh(own->cards_size));
    }
    if (le32toh(other->rank) == (uint32_t)rank && other->size == own->size) return WEIR_OK;
    return error_set(WEIR_ERR_INVALID, "the process in place %d of %u takes itself for rank %u of %u", rank,
                     le32toh(own->size), le32toh(other->rank), le32toh(other->size));
}

enum nearness whereabouts_compare(const struct whereabouts *own, const struct whereabouts *other)
{
    if (memcmp(own->boot_id, other->boot_id, sizeof own->boot_id) != 0 ||
        own->network_device != other->network_device || own->network_inode != other->network_inode)
        return FAR_AWAY;
    return own->user == other->user ? NEAR_KIN : NEAR_STRANGER;
}
