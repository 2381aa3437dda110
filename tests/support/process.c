/* Reads the status of threads and processes from /proc. */
#include "support/process.h"

#include "support/check.h"

#include <dirent.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* What follows "field:" and its blanks, or NULL if the line is another field's. */
static const char *field_value(const char *line, const char *field)
{
    size_t length = strlen(field);

    if (strncmp(line, field, length) != 0 || line[length] != ':') return NULL;
    return line + length + 1 + strspn(line + length + 1, " \t");
}

static void read_status_line(const char *line, struct thread_status *status)
{
    const char *value;

    if ((value = field_value(line, "Name"))) sscanf(value, "%15[^\n]", status->name);
    if ((value = field_value(line, "State"))) status->state = *value;
    if ((value = field_value(line, "SigBlk"))) status->blocked = strtoull(value, NULL, 16);
    if ((value = field_value(line, "voluntary_ctxt_switches"))) status->switches += strtoull(value, NULL, 10);
    if ((value = field_value(line, "nonvoluntary_ctxt_switches"))) status->switches += strtoull(value, NULL, 10);
}

bool thread_read_status(pid_t process, pid_t id, struct thread_status *status)
{
    char line[256];

    snprintf(line, sizeof line, "/proc/%d/task/%d/status", process, id);
    FILE *file = fopen(line, "re");
    if (!file) return false;
    *status = (struct thread_status){.id = id};
    while (fgets(line, sizeof line, file)) read_status_line(line, status);
    fclose(file);
    return status->state != '\0';
}

size_t process_threads(pid_t process, const char *prefix, struct thread_status threads[MAX_THREADS])
{
    char path[64];
    size_t count = 0;

    snprintf(path, sizeof path, "/proc/%d/task", process);
    DIR *directory = opendir(path);
    CHECK(directory != NULL);
    for (const struct dirent *entry; (entry = readdir(directory));) {
        struct thread_status status;

        if (!thread_read_status(process, (pid_t)strtol(entry->d_name, NULL, 10), &status)) continue;
        if (strncmp(status.name, prefix, strlen(prefix)) != 0) continue;
        CHECK(count < MAX_THREADS);
        if (threads) threads[count] = status;
        count++;
    }
    closedir(directory);
    return count;
}

static void *note_own_id(void *id)
{
    *(pid_t *)id = gettid();
    return NULL;
}

size_t process_thread_baseline(void)
{
    struct thread_status status;
    pid_t id = 0;

    thread_join(thread_start(note_own_id, &id));
    AWAIT(!thread_read_status(getpid(), id, &status));
    return process_threads(getpid(), "", NULL);
}

static bool all_in_state(pid_t process, const char *prefix, char state)
{
    struct thread_status threads[MAX_THREADS];
    size_t count = process_threads(process, prefix, threads);

    for (size_t i = 0; i < count; i++)
        if (threads[i].state != state) return false;
    return true;
}

bool process_is_stopped(pid_t process)
{
    return all_in_state(process, "", 'T');
}

bool weir_threads_are_asleep(void)
{
    return all_in_state(getpid(), "weir-", 'S');
}

size_t proc_size(const char *path, const char *field)
{
    FILE *file = fopen(path, "re");
    const char *value = NULL;
    char line[256];

    CHECK(file != NULL);
    while (!value && fgets(line, sizeof line, file)) value = field_value(line, field);
    fclose(file);
    CHECK_THAT(value, "%s has no %s", path, field);
    return strtoull(value, NULL, 10) * KIB;
}

int allowed_core(int index)
{
    cpu_set_t allowed;

    CHECK(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed) && index-- == 0) return cpu;
    skip_because("there are too few cores");
}

void process_bind(int core)
{
    struct thread_status threads[MAX_THREADS];
    cpu_set_t set;

    CPU_ZERO(&set);
    CPU_SET(core, &set);
    for (size_t i = process_threads(getpid(), "", threads); i-- > 0;)
        CHECK(sched_setaffinity(threads[i].id, sizeof set, &set) == 0);
}
