/* Everything that the word count sends and receives. */
#include "exchange.h"

#include "support.h"
#include "tally.h"

#include <stdlib.h>

enum { MAIN_LANE, FIRST_WORKER_LANE };
enum { TAG_INPUT, FIRST_WORKER_TAG };

static weir_lane_t *open_lane(const struct team *team, unsigned id)
{
    weir_lane_t *lane;
    check(weir_lane_open(team->weir, id, WEIR_PRIORITY_HIGH, &lane), "opening a lane");
    return lane;
}

static weir_lane_t *lane_of(const struct team *team, size_t worker)
{
    return open_lane(team, FIRST_WORKER_LANE + (unsigned)(worker % team->threads));
}

static int rank_of(const struct team *team, size_t worker)
{
    return (int)(worker / team->threads);
}

bool agree_on_input(const struct team *team, struct input *input)
{
    weir_lane_t *lane = open_lane(team, MAIN_LANE);
    size_t length = input->file_count * sizeof *input->sizes;
    if (weir_rank(team->weir) != 0) {
        weir_result_t result;
        check(weir_recv(lane, 0, TAG_INPUT, input->sizes, length, &result), "receiving the files' sizes");
        return result.length == length;
    }
    bool readable = input_measure(input);
    for (int peer = 1; peer < weir_size(team->weir); peer++)
        check(weir_send(lane, peer, TAG_INPUT, input->sizes, readable ? length : 0), "sending the files' sizes");
    return readable;
}

/* A list travels as two messages, which arrive in order: its size, then its bytes. The tag names the sender. */
enum { MESSAGES_PER_LIST = 2 };

static void post_list(weir_lane_t *lane, int peer, size_t sender, const struct words *list, weir_request_t *requests)
{
    uint64_t tag = FIRST_WORKER_TAG + sender;
    check(weir_isend(lane, peer, tag, &list->size, sizeof list->size, &requests[0]), "sending words");
    check(weir_isend(lane, peer, tag, list->bytes, list->size, &requests[1]), "sending words");
}

static struct words receive_list(weir_lane_t *lane, int peer, size_t sender)
{
    uint64_t tag = FIRST_WORKER_TAG + sender;
    size_t size;
    check(weir_recv(lane, peer, tag, &size, sizeof size, NULL), "receiving words");
    struct words list = {.bytes = allocate(size, 1), .size = size, .capacity = size};
    check(weir_recv(lane, peer, tag, list.bytes, size, NULL), "receiving words");
    return list;
}

/* By the hash's upper half: the owner's tally picks slots by the lower. */
static size_t owner_of(const struct team *team, const struct word *word)
{
    return (word_hash(word->text, word->length) >> 32) % team->workers;
}

struct words shuffle(const struct team *team, size_t worker, struct words counted)
{
    struct words *parts = allocate(team->workers, sizeof *parts);
    for (const struct word *word = NULL; (word = words_next(&counted, word));)
        words_append(&parts[owner_of(team, word)], word->text, word->length, word->count);
    words_free(&counted);

    /* Posted sends finish by themselves while this thread merges what the others send. */
    weir_request_t *sends = allocate(MESSAGES_PER_LIST * team->workers, sizeof *sends);
    for (size_t owner = 0; owner < team->workers; owner++)
        post_list(lane_of(team, owner), rank_of(team, owner), worker, &parts[owner], &sends[MESSAGES_PER_LIST * owner]);

    weir_lane_t *own_lane = lane_of(team, worker);
    struct tally totals = {0};
    for (size_t step = 0; step < team->workers; step++) {
        size_t sender = (worker + step) % team->workers;
        struct words part = receive_list(own_lane, rank_of(team, sender), sender);
        for (const struct word *word = NULL; (word = words_next(&part, word));)
            tally_add(&totals, word->text, word->length, word->count);
        words_free(&part);
    }

    check(weir_wait_all(sends, MESSAGES_PER_LIST * team->workers, WEIR_FOREVER), "sending words");
    for (size_t owner = 0; owner < team->workers; owner++) words_free(&parts[owner]);
    free(parts);
    free(sends);
    return tally_finish(&totals);
}

void submit_result(const struct team *team, size_t worker, const struct words *result)
{
    weir_request_t sends[MESSAGES_PER_LIST];
    post_list(open_lane(team, MAIN_LANE), 0, worker, result, sends);
    check(weir_wait_all(sends, MESSAGES_PER_LIST, WEIR_FOREVER), "sending the result");
}

struct words collect_result(const struct team *team, size_t worker)
{
    return receive_list(open_lane(team, MAIN_LANE), rank_of(team, worker), worker);
}
