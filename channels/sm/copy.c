/* Two ways to copy between cores, and the choice between them. */
#include "channels/sm/copy.h"

#include "runtime/base/clock.h"
#include "runtime/base/memory.h"

#include <stdbool.h>

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

/* Streaming makes the reader fetch from memory, so it must be this much cheaper for the writer. */
enum { STREAMING_HANDICAP = 4 };
enum { COPY_AHEAD = 1024, COPIES_BETWEEN_SAMPLES = 8, COPIES_BETWEEN_TRIALS = 256 };

uint32_t cost_since(int64_t start, size_t bytes)
{
    return (uint32_t)smaller(((uint64_t)(clock_now() - start) << 20) / larger(bytes, 1), UINT32_MAX / 4);
}

/* A preemption or a page fault only ever adds time, so it believes a fall sooner than a rise. */
void cost_learn(_Atomic uint32_t *cost, uint32_t sample)
{
    uint32_t known = atomic_load_explicit(cost, memory_order_relaxed);
    if (!known) known = sample;
    known = sample < known ? known - (known - sample) / 2 : known + (uint32_t)smaller(sample - known, known) / 8;
    atomic_store_explicit(cost, known, memory_order_relaxed);
}

/* Between cores, the processor's own prefetcher keeps too few lines on their way. */
void copy_ahead(char *to, const char *from, size_t size)
{
    size_t done = 0;
    for (; done + COPY_AHEAD < size; done += CACHE_LINE) {
        __builtin_prefetch(from + done + COPY_AHEAD);
        prefetch_to_write(to + done + COPY_AHEAD);
        memcpy(to + done, from + done, CACHE_LINE);
    }
    memcpy(to + done, from + done, size - done);
}

static void copy_past_caches(char *to, const char *from, size_t size)
{
    size_t done = smaller(size, -(uintptr_t)to % CACHE_LINE);
    memcpy(to, from, done);
#if defined(__x86_64__)
    for (size_t end = size - (size - done) % CACHE_LINE; done < end; done += sizeof(__m128i))
        _mm_stream_si128((void *)(to + done), _mm_loadu_si128((const void *)(from + done)));
    _mm_sfence(); /* A later release does not order these stores. */
#endif
    memcpy(to + done, from + done, size - done);
}

void copy_for_reader(struct copier *copier, char *to, const char *from, size_t size)
{
    uint32_t copies = atomic_load_explicit(&copier->copies, memory_order_relaxed);
    atomic_store_explicit(&copier->copies, copies + 1, memory_order_relaxed);
    uint32_t streamed = copier->streamed;
    bool is_trial = copies % COPIES_BETWEEN_TRIALS == 0 || copies == COPIES_BETWEEN_SAMPLES;
    bool streams = (streamed && copier->cached > STREAMING_HANDICAP * streamed) != is_trial;
    int64_t start = copies % COPIES_BETWEEN_SAMPLES ? 0 : clock_now();
    (streams ? copy_past_caches : copy_ahead)(to, from, size);
    if (start) cost_learn(streams ? &copier->streamed : &copier->cached, cost_since(start, size));
}
