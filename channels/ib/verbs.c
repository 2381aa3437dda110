/* Fills in the tables of calls. The libraries stay loaded: their providers cannot be unloaded. */
#include "channels/ib/verbs.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

struct verbs_calls verbs;
struct rdmacm_calls rdmacm;

static struct rdma_library {
    pthread_once_t once;
    char fault[200];
} libibverbs = {.once = PTHREAD_ONCE_INIT}, librdmacm = {.once = PTHREAD_ONCE_INIT};

#define LIBRARY_FIND(entry, symbol) ((entry) = (__typeof__(entry))dlsym(handle, symbol))
#define VERBS_FIND(name) &&LIBRARY_FIND(verbs.name, "ibv_" #name)
#define RDMACM_FIND(name) &&LIBRARY_FIND(rdmacm.name, "rdma_" #name)

static void rdma_library_blame(struct rdma_library *library)
{
    snprintf(library->fault, sizeof library->fault, "%s; install rdma-core 36 or later", dlerror());
}

static void verbs_find(void)
{
    void *handle = dlopen("libibverbs.so.1", RTLD_NOW);
    if (!(handle VERBS_CALLS(VERBS_FIND) && LIBRARY_FIND(verbs.query_gid_table, "_ibv_query_gid_table")))
        rdma_library_blame(&libibverbs);
}

static void rdmacm_find(void)
{
    void *handle = dlopen("librdmacm.so.1", RTLD_NOW);
    if (!(handle RDMACM_CALLS(RDMACM_FIND))) rdma_library_blame(&librdmacm);
}

const char *verbs_load(void)
{
    pthread_once(&libibverbs.once, verbs_find);
    return *libibverbs.fault ? libibverbs.fault : NULL;
}

const char *rdmacm_load(void)
{
    pthread_once(&librdmacm.once, rdmacm_find);
    return *librdmacm.fault ? librdmacm.fault : NULL;
}
