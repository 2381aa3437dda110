/* Loads libpmix when a launcher calls for it, so that Weir runs on hosts without it, and holds it until the exit. */
#include "runtime/launch/pmix_client.h"

#include "runtime/base/error.h"

#ifdef WEIR_HAS_PMIX

#include "runtime/settings/options.h"

#include <dlfcn.h>
#include <pmix.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* By this name the loader gives the copy that an MPI in the process uses, and PMIx allows a rank only one client. */
#define LIBPMIX_NAME "libpmix.so.2"

/* Written once, under libpmix_once. */
static struct {
    __typeof__(PMIx_Init) *Init;
    __typeof__(PMIx_Finalize) *Finalize;
    __typeof__(PMIx_Put) *Put;
    __typeof__(PMIx_Commit) *Commit;
    __typeof__(PMIx_Get) *Get;
    __typeof__(PMIx_Error_string) *Error_string;
    pid_t pid;
    pmix_proc_t self;
    uint32_t size;
    weir_status_t status;
    char reason[ERROR_TEXT_SIZE];
} libpmix;

static pthread_once_t libpmix_once = PTHREAD_ONCE_INIT;

#define LIBPMIX_FIND(library, name) (libpmix.name = (__typeof__(libpmix.name))dlsym(library, "PMIx_" #name))

static weir_status_t libpmix_fail(const char *call, pmix_status_t result)
{
    return error_set(WEIR_ERR_UNREACHABLE, "a PMIx launcher started this process, but %s failed: %s", call,
                     libpmix.Error_string(result));
}

/* PMIX_VALUE_RELEASE would need the library at link time. */
static void libpmix_release(pmix_value_t *value)
{
    if (value && value->type == PMIX_BYTE_OBJECT) free(value->data.bo.bytes);
    free(value);
}

/* mpirun fails a job whose rank ends without this. It cannot come at weir_close: a later weir_open or MPI_Init would
 * have to start libpmix again, and what was published before would be forgotten. */
static void libpmix_finalize(void)
{
    if (libpmix.pid == getpid()) libpmix.Finalize(NULL, 0);
}

static weir_status_t libpmix_start(void)
{
    void *library = dlopen(LIBPMIX_NAME, RTLD_NOW);
    if (!library || !LIBPMIX_FIND(library, Init) || !LIBPMIX_FIND(library, Finalize) || !LIBPMIX_FIND(library, Put) ||
        !LIBPMIX_FIND(library, Commit) || !LIBPMIX_FIND(library, Get) || !LIBPMIX_FIND(library, Error_string))
        return error_set(WEIR_ERR_SYSTEM,
                         "a PMIx launcher started this process, but its library does not load: %s; install it, or name "
                         "its folder in LD_LIBRARY_PATH",
                         dlerror());
    pmix_status_t result = libpmix.Init(&libpmix.self, NULL, 0);
    if (result != PMIX_SUCCESS) return libpmix_fail("PMIx_Init", result);
    libpmix.pid = getpid();
    if (atexit(libpmix_finalize) != 0) return error_set(WEIR_ERR_NO_MEMORY, "no memory to finalize PMIx at the exit");

    pmix_proc_t job = libpmix.self;
    job.rank = PMIX_RANK_WILDCARD;
    pmix_value_t *value = NULL;
    result = libpmix.Get(&job, PMIX_JOB_SIZE, NULL, 0, &value);
    if (result != PMIX_SUCCESS) return libpmix_fail("PMIx_Get of the job's size", result);
    if (value && value->type == PMIX_UINT32) libpmix.size = value->data.uint32;
    libpmix_release(value);
    if (libpmix.self.rank < libpmix.size && libpmix.size <= JOB_SIZE_MAX) return WEIR_OK;
    return error_set(WEIR_ERR_INVALID, "PMIx makes this process rank %u of %u; a job has from 1 to %d ranks",
                     libpmix.self.rank, libpmix.size, JOB_SIZE_MAX);
}

static void libpmix_start_once(void)
{
    libpmix.status = libpmix_start();
    snprintf(libpmix.reason, sizeof libpmix.reason, "%s", weir_last_error());
}

weir_status_t pmix_client_connect(int *rank, int *size)
{
    pthread_once(&libpmix_once, libpmix_start_once);
    *rank = (int)libpmix.self.rank;
    *size = (int)libpmix.size;
    return libpmix.status == WEIR_OK ? WEIR_OK : error_set(libpmix.status, "%s", libpmix.reason);
}

weir_status_t pmix_client_publish(const char *key, const void *bytes, size_t size)
{
    pmix_value_t value = {.type = PMIX_BYTE_OBJECT, .data.bo = {.bytes = (char *)bytes, .size = size}};
    pmix_status_t result = libpmix.Put(PMIX_GLOBAL, key, &value);
    if (result != PMIX_SUCCESS) return libpmix_fail("PMIx_Put", result);
    result = libpmix.Commit();
    return result == PMIX_SUCCESS ? WEIR_OK : libpmix_fail("PMIx_Commit", result);
}

weir_status_t pmix_client_fetch(int rank, const char *key, void *bytes, size_t size)
{
    pmix_proc_t owner = libpmix.self;
    owner.rank = (pmix_rank_t)rank;
    pmix_value_t *value = NULL;
    pmix_status_t result = libpmix.Get(&owner, key, NULL, 0, &value);
    /* The server waits a while for a rank of its own host; of another, it gives what has been committed so far. */
    if (result == PMIX_ERR_TIMEOUT || result == PMIX_ERR_NOT_FOUND) return WEIR_ERR_TIMEOUT;
    if (result != PMIX_SUCCESS) return libpmix_fail("PMIx_Get", result);
    bool fits = value && value->type == PMIX_BYTE_OBJECT && value->data.bo.size == size;
    if (fits) memcpy(bytes, value->data.bo.bytes, size);
    libpmix_release(value);
    return fits ? WEIR_OK : error_set(WEIR_ERR_INVALID, "what rank %d gave PMIx as %s is not Weir's", rank, key);
}

#else

static weir_status_t libpmix_refuse(void)
{
    return error_set(WEIR_ERR_INVALID,
                     "a PMIx launcher started this process, but Weir was built without PMIx; build it "
                     "with libpmix, use WEIR_ROOT, or set WEIR_SIZE=1 for a job of one");
}

weir_status_t pmix_client_connect(int *rank, int *size)
{
    (void)rank, (void)size;
    return libpmix_refuse();
}

weir_status_t pmix_client_publish(const char *key, const void *bytes, size_t size)
{
    (void)key, (void)bytes, (void)size;
    return libpmix_refuse();
}

weir_status_t pmix_client_fetch(int rank, const char *key, void *bytes, size_t size)
{
    (void)rank, (void)key, (void)bytes, (void)size;
    return libpmix_refuse();
}

#endif
