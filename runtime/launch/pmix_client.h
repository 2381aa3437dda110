/* The few calls that Weir makes to libpmix. Each may wait for the launcher, without any limit. */
#pragma once

#include <stddef.h>
#include <weir.h>

/* Loads the library and connects, once in the life of the process. The others may follow if it worked. */
weir_status_t pmix_client_connect(int *rank, int *size);

/* Makes the bytes known to the whole job, for good. */
weir_status_t pmix_client_publish(const char *key, const void *bytes, size_t size);

/* WEIR_ERR_TIMEOUT if the rank has not published the key yet. */
weir_status_t pmix_client_fetch(int rank, const char *key, void *bytes, size_t size);
