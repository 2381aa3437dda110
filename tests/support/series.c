/* Sends and receives runs of messages. */
#include "support/series.h"

#include "support/check.h"
#include "support/pattern.h"

#include <stdlib.h>

size_t always_small(size_t index)
{
    (void)index;
    return SMALL;
}

size_t always_large(size_t index)
{
    (void)index;
    return LARGE;
}

size_t mixed_length(size_t index)
{
    if (index % 29 == 3) return 40 * KIB + index;
    if (index % 11 == 5) return 1000 + index * 977 % (8 * KIB);
    return 8 + index % 90;
}

static uint64_t tag_at(const struct series *series, size_t index)
{
    return series->has_one_tag ? 0 : index;
}

void series_start_sends(struct series *series)
{
    series->operations = allocate(series->count, sizeof(struct operation *));
    for (size_t i = 0; i < series->count; i++)
        series->operations[i] =
            start_send(series->lane, series->peer, tag_at(series, i), series->length(i), mix(series->seed, i));
}

void series_finish_sends(struct series *series)
{
    for (size_t i = 0; i < series->count; i++) finish_send(series->operations[i]);
    free(series->operations);
}

void series_start_receives(struct series *series)
{
    series->operations = allocate(series->count, sizeof(struct operation *));
    for (size_t i = 0; i < series->count; i++)
        series->operations[i] = start_receive(series->lane, series->peer, tag_at(series, i), series->length(i));
}

void series_finish_receives(struct series *series)
{
    for (size_t i = 0; i < series->count; i++)
        finish_receive(series->operations[i], series->peer, tag_at(series, i), series->length(i), mix(series->seed, i));
    free(series->operations);
}

void series_send(struct series *series)
{
    series_start_sends(series);
    series_finish_sends(series);
}

void series_receive_one(const struct series *series, size_t index)
{
    receive_pattern(series->lane, series->peer, tag_at(series, index), series->length(index), mix(series->seed, index));
}

void series_receive(const struct series *series)
{
    for (size_t i = 0; i < series->count; i++) series_receive_one(series, i);
}
