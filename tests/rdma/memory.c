/* Memory that changes under a registration, or cannot be registered. */
#include "rdma/groups.h"

#include <sys/mman.h>
#include <sys/syscall.h>

/* No wrapper in libc sees these calls. Both sides remap, so a stale registration at either would show. */
static void an_address_that_is_mapped_again_carries_its_new_bytes(struct role *role)
{
    const size_t size = 512 * KIB;
    const int access = PROT_READ | PROT_WRITE, flags = MAP_PRIVATE | MAP_ANONYMOUS;
    weir_lane_t *lane = connect_by_ib(role, 1);
    char *memory = mmap(NULL, size, access, flags, -1, 0);

    CHECK(memory != MAP_FAILED);
    for (uint64_t life = 0; life < 4; life++) {
        if (role->index == SENDER) {
            pattern_fill(memory, size, life);
            CHECK_OK(weir_send(lane, role->peer, 1, memory, size));
        } else {
            CHECK_OK(weir_recv(lane, role->peer, 1, memory, size, NULL));
            pattern_check(memory, size, life);
        }
        /* MAP_FIXED unmaps the old pages, and leaves no gap that another thread could map. */
        CHECK(syscall(SYS_mmap, memory, size, access, flags | MAP_FIXED, -1, 0) == (long)memory);
    }
    if (role->index == RECEIVER) CHECK_EQUAL(ib_counter(role, "bytes_read"), 4 * size);
    munmap(memory, size);
}

const struct scenario memory_scenarios[] = {
    {SCENARIO(an_address_that_is_mapped_again_carries_its_new_bytes)},
    {0},
};
