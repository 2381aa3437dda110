/* Counts the words of text files with several threads in each of several processes:
 *
 *     weir run -n 4 word_count --top 10 FILE...
 *
 * Each thread counts its share of the bytes, sends every word's count to the thread that the word hashes to, and sums
 * what it is sent. Rank 0 gathers the sums and prints them. */
#include "exchange.h"
#include "support.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <locale.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DEFAULT_THREADS = 4, MAX_THREADS = 256, EXIT_USAGE = 2 };

static const char usage[] = "usage: weir run -n RANKS word_count [--threads N] [--top N] FILE...\n"
                            "Prints \"count word\" lines, the most frequent word first.\n";

struct job {
    struct team team;
    struct input input;
    size_t top;
    bool wants_help;
};

struct worker {
    const struct job *job;
    size_t number;
    pthread_t thread;
};

static void keep_most_frequent(struct words *words, size_t limit)
{
    size_t found;
    const struct word **ranking = words_most_frequent(words, 1, limit, &found);
    struct words kept = {0};
    for (size_t i = 0; i < found; i++) words_append(&kept, ranking[i]->text, ranking[i]->length, ranking[i]->count);
    free(ranking);
    words_free(words);
    *words = kept;
}

static void *work(void *argument)
{
    const struct worker *worker = argument;
    const struct job *job = worker->job;
    struct words counted = input_count_share(&job->input, worker->number, job->team.workers);
    struct words totals = shuffle(&job->team, worker->number, counted);
    if (job->top != SIZE_MAX) keep_most_frequent(&totals, job->top);
    submit_result(&job->team, worker->number, &totals);
    words_free(&totals);
    return NULL;
}

static void print_words(const struct word **words, size_t count)
{
    bool to_terminal = isatty(STDOUT_FILENO);
    for (size_t i = 0; i < count; i++) {
        printf("%" PRIu64 " ", words[i]->count);
        if (to_terminal)
            write_printable(words[i]->text, words[i]->length, stdout);
        else
            fwrite(words[i]->text, 1, words[i]->length, stdout);
        putchar('\n');
    }
    if (fflush(stdout) != 0 || ferror(stdout)) fail("standard output", strerror(errno));
}

static void gather_and_print(const struct job *job)
{
    struct words *results = allocate(job->team.workers, sizeof *results);
    for (size_t i = 0; i < job->team.workers; i++) results[i] = collect_result(&job->team, i);

    size_t found;
    const struct word **ranking = words_most_frequent(results, job->team.workers, job->top, &found);
    print_words(ranking, found);

    free(ranking);
    for (size_t i = 0; i < job->team.workers; i++) words_free(&results[i]);
    free(results);
}

static void count_words(const struct job *job)
{
    size_t rank = (size_t)weir_rank(job->team.weir), threads = job->team.threads;
    struct worker workers[MAX_THREADS];
    for (size_t i = 0; i < threads; i++) {
        workers[i] = (struct worker){.job = job, .number = rank * threads + i};
        int error = pthread_create(&workers[i].thread, NULL, work, &workers[i]);
        if (error) fail("starting a thread", strerror(error));
    }
    if (rank == 0) gather_and_print(job);
    for (size_t i = 0; i < threads; i++) pthread_join(workers[i].thread, NULL);
}

static bool parse_number(const char *text, size_t most, size_t *number)
{
    char *end;
    *number = strtoul(text, &end, 10);
    return *text >= '0' && *text <= '9' && *end == '\0' && *number >= 1 && *number <= most;
}

/* Returns what is wrong with the arguments, or NULL. */
static const char *parse_arguments(int argc, char **argv, struct job *job)
{
    static const struct option options[] = {
        {"threads", required_argument, NULL, 't'},
        {"top", required_argument, NULL, 'n'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (option == '?') return "unknown option";
        if (option == ':') return "an option lacks its number";
        if (option == 't' && !parse_number(optarg, MAX_THREADS, &job->team.threads))
            return "--threads takes a number from 1 to 256";
        if (option == 'n' && !parse_number(optarg, SIZE_MAX, &job->top)) return "--top takes a number from 1 up";
        if (option == 'h') job->wants_help = true;
    }
    job->input = (struct input){.paths = argv + optind, .file_count = (size_t)(argc - optind)};
    return job->input.file_count || job->wants_help ? NULL : "no file to count";
}

static int run(weir_t *weir, int argc, char **argv)
{
    struct job job = {.team = {.weir = weir, .threads = DEFAULT_THREADS}, .top = SIZE_MAX};
    const char *mistake = parse_arguments(argc, argv, &job);
    if (mistake) {
        if (weir_rank(weir) == 0) fprintf(stderr, "word_count: %s\n%s", mistake, usage);
        return EXIT_USAGE;
    }
    if (job.wants_help) {
        if (weir_rank(weir) == 0) fputs(usage, stdout);
        return EXIT_SUCCESS;
    }

    job.team.workers = (size_t)weir_size(weir) * job.team.threads;
    job.input.sizes = allocate(job.input.file_count, sizeof *job.input.sizes);
    bool readable = agree_on_input(&job.team, &job.input);
    if (readable) count_words(&job);
    free(job.input.sizes);
    return readable ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, "");
    setvbuf(stderr, NULL, _IOLBF, 0); /* Whole lines, so that two ranks' complaints do not mix. */

    weir_t *weir;
    if (weir_open(NULL, &weir) != WEIR_OK) fail("opening Weir", weir_last_error());
    int rank = weir_rank(weir), status = run(weir, argc, argv);
    if (weir_close(weir, WEIR_FOREVER) != WEIR_OK) fail("closing Weir", weir_last_error());

    /* Rank 0 speaks for the job. Were another to fail first, the launcher would end rank 0 before it said why. */
    return rank == 0 ? status : EXIT_SUCCESS;
}
