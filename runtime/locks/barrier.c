/* The heavy barrier, on membarrier(2). */
#include "runtime/locks/barrier.h"

#include "runtime/base/clock.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool membarrier_succeeds(int command)
{
    return syscall(SYS_membarrier, command, 0, 0) == 0;
}

void heavy_barrier_init(struct heavy_barrier *barrier, enum barrier_reach reach, bool wanted)
{
    int command =
        reach == BARRIER_THREADS ? MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED : MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED;
    barrier->reach = reach;
    atomic_init(&barrier->works, wanted && membarrier_succeeds(command));
}

void heavy_barrier(struct heavy_barrier *barrier)
{
    int command =
        barrier->reach == BARRIER_THREADS ? MEMBARRIER_CMD_PRIVATE_EXPEDITED : MEMBARRIER_CMD_GLOBAL_EXPEDITED;
    if (membarrier_succeeds(command)) return;

    /* A sandbox has closed since the open. Nobody new may rely on the barrier; for those who already do, outwait the
     * other processors' store buffers, which drain in well under a microsecond. */
    atomic_store(&barrier->works, false);
    struct timespec left = timespec_of(10 * MILLISECOND);
    while (nanosleep(&left, &left) != 0 && errno == EINTR) {
    }
}
