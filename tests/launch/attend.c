/* Assembles runtimes without their channels, under whatever launched it, and prints what it learnt of each.
 *
 * Each argument is a runtime's settings. One that starts with & is opened on a thread of its own, beside those after
 * it; one that starts with ! fails between the two allgathers. */
#include "launch/cards.h"

#include "runtime/base/error.h"

static void *attend(void *argument)
{
    const char *step = argument, *settings = step + strspn(step, "&!");
    struct attendance attendance;
    char nearness[MAX_ROLES + 1] = "";

    weir_status_t status = attendance_join(&attendance, settings);
    if (status == WEIR_OK)
        status = *step == '!' ? error_set(WEIR_ERR_SYSTEM, "a planted failure") : attendance_share(&attendance);
    const struct launch *launch = &attendance.launch;
    for (int rank = 0; status == WEIR_OK && rank < launch->size && rank < MAX_ROLES; rank++)
        nearness[rank] = "ksf"[launch->nearness[rank]];
    if (status == WEIR_OK)
        printf("%d/%d %s %s\n", launch->rank, launch->size, nearness, launch->spans_hosts ? "spans" : "within");
    attendance_leave(&attendance);
    if (status != WEIR_OK) printf("failed: %s\n", weir_last_error());
    fflush(stdout);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[16];
    size_t started = 0;

    CHECK((size_t)argc <= COUNT_OF(threads));
    if (argc == 1) attend("");
    for (char **step = argv + 1; step < argv + argc; step++) {
        if (**step == '&')
            threads[started++] = thread_start(attend, *step);
        else
            attend(*step);
    }
    while (started) thread_join(threads[--started]);
    return EXIT_SUCCESS;
}
