/* A host of plug-ins: loads the library, passes a message round the job, unloads it, and looks for what is left. */
#include <weir.h>

#include <dirent.h>
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ROUNDS = 3, PATIENCE_SECONDS = 20 };

#define LOADED(library, function) ((__typeof__(function) *)find_symbol(library, #function))

static void expect(bool holds, const char *otherwise)
{
    if (holds) return;
    fprintf(stderr, "unload: %s\n", otherwise);
    _Exit(EXIT_FAILURE);
}

static void *find_symbol(void *library, const char *name)
{
    void *symbol = dlsym(library, name);
    expect(symbol, name);
    return symbol;
}

static int count_entries(const char *path)
{
    DIR *directory = opendir(path);
    expect(directory, path);
    int count = 0;
    while (readdir(directory)) count++;
    closedir(directory);
    return count;
}

static int count_threads(void)
{
    return count_entries("/proc/self/task");
}

/* The kernel lists a thread for a moment after it has been joined. */
static bool threads_fall_to(int count)
{
    time_t deadline = time(NULL) + PATIENCE_SECONDS;
    while (count_threads() > count && time(NULL) < deadline) sched_yield();
    return count_threads() == count;
}

static void *count_other_threads(void *count)
{
    *(int *)count = count_threads() - 1;
    return NULL;
}

/* From a second thread, because ThreadSanitizer starts one of its own along with the program's first. */
static int count_threads_at_rest(void)
{
    int count;
    pthread_t counter;
    expect(pthread_create(&counter, NULL, count_other_threads, &count) == 0, "cannot start a thread");
    pthread_join(counter, NULL);
    expect(threads_fall_to(count), "a joined thread is still listed");
    return count;
}

static void pass_message(void *library, weir_t *weir)
{
    int rank = LOADED(library, weir_rank)(weir), size = LOADED(library, weir_size)(weir), received = -1;
    int next = (rank + 1) % size, previous = (rank + size - 1) % size;
    weir_lane_t *lane;
    weir_request_t requests[2];
    expect(LOADED(library, weir_lane_open)(weir, 0, WEIR_PRIORITY_HIGH, &lane) == WEIR_OK &&
               LOADED(library, weir_irecv)(lane, previous, 0, &received, sizeof received, &requests[0]) == WEIR_OK &&
               LOADED(library, weir_isend)(lane, next, 0, &rank, sizeof rank, &requests[1]) == WEIR_OK &&
               LOADED(library, weir_wait_all)(requests, 2, WEIR_FOREVER) == WEIR_OK && received == previous,
           "the message did not arrive");
}

int main(int argc, char **argv)
{
    expect(argc == 2, "usage: weir run -n 2 unload LIBRARY");
    int threads = count_threads_at_rest(), descriptors = count_entries("/proc/self/fd");
    for (int round = 0; round < ROUNDS; round++) {
        void *library = dlopen(argv[1], RTLD_NOW);
        expect(library, "cannot load the library");
        weir_t *weir;
        expect(LOADED(library, weir_open)(NULL, &weir) == WEIR_OK, "cannot open a runtime");
        pass_message(library, weir);
        expect(count_threads() > threads, "the library started no thread, so this proves nothing");
        expect(LOADED(library, weir_close)(weir, WEIR_FOREVER) == WEIR_OK, "cannot close the runtime");

        expect(dlclose(library) == 0 && !dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD), "the library stays loaded");
        expect(threads_fall_to(threads), "a thread is left");
        expect(count_entries("/proc/self/fd") == descriptors, "a descriptor is left");
    }
    return EXIT_SUCCESS;
}
