/* An application under ThreadSanitizer whose threads share plain memory, ordered by nothing but Weir's messages.
 * Given an argument, it also has one real race. */
#include <weir.h>

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { TURNS = 400, LONGEST = 300000 };

static weir_lane_t *lanes[2];
static bool has_planted_race;

static int turns_taken;
static atomic_int players_done; /* Relaxed, so it orders nothing. */
static volatile int planted_race;

static void require(bool holds, const char *what)
{
    if (holds) return;
    fprintf(stderr, "Failed: %s (%s)\n", what, weir_last_error());
    _exit(EXIT_FAILURE);
}

/* Buffers and requests are allocated afresh, so that a touch after the end would be reported too. */
static void take_turn(int player, int turn)
{
    static const size_t lengths[] = {0, 8, 5000, 20000, LONGEST};
    size_t length = lengths[turn / 2 % 5];
    weir_lane_t *lane = lanes[turn / 10 % 2];
    weir_request_t *request = malloc(sizeof *request);
    unsigned char *data = malloc(length + 1);

    require(request && data, "memory");
    if (turn % 2 == player) {
        turns_taken++;
        memset(data, (unsigned char)turn, length);
        require(weir_isend(lane, 0, turn, data, length, request) == WEIR_OK, "a send");
    } else {
        require(weir_irecv(lane, 0, turn, data, length, request) == WEIR_OK, "a receive");
    }
    /* Now and then, leaves the work to the progress thread. */
    if (turn % 7 == player) usleep(1500);
    require(weir_wait(request, WEIR_FOREVER, NULL) == WEIR_OK, "a wait");
    if (turn % 2 != player) {
        require(turns_taken == turn + 1, "the sender's write is seen");
        require(length == 0 || data[length - 1] == (unsigned char)turn, "the payload");
    }
    free(data);
    free(request);
}

static void *play(void *argument)
{
    int player = *(int *)argument;

    for (int turn = 0; turn < TURNS; turn++) take_turn(player, turn);

    /* After each thread's last call, so that no message orders the two writes. */
    while (atomic_load_explicit(&players_done, memory_order_relaxed) != player) sched_yield();
    if (has_planted_race) planted_race = player;
    atomic_fetch_add_explicit(&players_done, 1, memory_order_relaxed);
    return NULL;
}

int main(int argc, char **argv)
{
    int players[] = {0, 1};
    pthread_t threads[2];
    weir_t *weir;

    (void)argv;
    has_planted_race = argc > 1;
    require(weir_open(NULL, &weir) == WEIR_OK, "the open");
    require(weir_lane_open(weir, 0, WEIR_PRIORITY_HIGH, &lanes[0]) == WEIR_OK, "a lane");
    require(weir_lane_open(weir, 1, WEIR_PRIORITY_LOW, &lanes[1]) == WEIR_OK, "a lane");
    for (int i = 0; i < 2; i++) require(pthread_create(&threads[i], NULL, play, &players[i]) == 0, "a thread");
    for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
    require(weir_close(weir, WEIR_FOREVER) == WEIR_OK, "the close");
    printf("Took %d turns.\n", turns_taken);
    return 0;
}
