/* The files to count, taken as one run of bytes that is cut into equal shares. */
#include "input.h"

#include "support.h"
#include "tally.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* NULL if the file will do. */
static const char *measure_file(const char *path, uint64_t *size)
{
    struct stat status;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0) return strerror(errno);
    if (!S_ISREG(status.st_mode)) return "not a regular file, so it cannot be split among the ranks";
    *size = (uint64_t)status.st_size;
    return NULL;
}

bool input_measure(struct input *input)
{
    bool readable = true;
    for (size_t i = 0; i < input->file_count; i++) {
        const char *problem = measure_file(input->paths[i], &input->sizes[i]);
        if (problem) complain(input->paths[i], problem);
        readable = readable && !problem;
    }
    return readable;
}

static bool ends_word(int byte)
{
    return byte == EOF || byte == ' ' || (byte >= '\t' && byte <= '\r');
}

/* Leaves the file at the first place from `begin` on that is not inside a word begun earlier, or at `end`. */
static uint64_t skip_earlier_word(FILE *file, const char *path, uint64_t begin, uint64_t end)
{
    if (begin == 0) return 0;
    if (fseeko(file, (off_t)(begin - 1), SEEK_SET) != 0) fail(path, strerror(errno));
    while (begin < end && !ends_word(getc_unlocked(file))) begin++;
    return begin;
}

static void count_range(const char *path, uint64_t begin, uint64_t end, struct tally *tally)
{
    /* A name such as /dev/stdin can mean something else here than on the rank that measured it. */
    uint64_t size;
    const char *problem = measure_file(path, &size);
    if (problem) fail(path, problem);
    FILE *file = fopen(path, "rb");
    if (!file) fail(path, strerror(errno));

    char *word = NULL;
    size_t capacity = 0;
    int byte = 0;
    for (uint64_t at = skip_earlier_word(file, path, begin, end); at < end && byte != EOF;) {
        size_t length = 0;
        while (!ends_word(byte = getc_unlocked(file))) {
            if (length == capacity) word = reallocate(word, capacity = 2 * capacity + 64);
            word[length++] = (char)byte;
        }
        if (length) tally_add(tally, word, length, 1);
        at += length + 1;
    }
    if (ferror(file)) fail(path, strerror(errno));
    fclose(file);
    free(word);
}

static uint64_t share_start(uint64_t total, size_t share, size_t share_count)
{
    return total / share_count * share + total % share_count * share / share_count;
}

/* A file's end counts as one more byte, whose owner reads on: files in /proc hold more than their size says. */
struct words input_count_share(const struct input *input, size_t share, size_t share_count)
{
    uint64_t total = 0;
    for (size_t i = 0; i < input->file_count; i++) total += input->sizes[i] + 1;
    uint64_t begin = share_start(total, share, share_count), end = share_start(total, share + 1, share_count);

    struct tally tally = {0};
    uint64_t file_begin = 0;
    for (size_t i = 0; i < input->file_count; i++) {
        uint64_t file_end = file_begin + input->sizes[i] + 1;
        uint64_t from = begin > file_begin ? begin : file_begin;
        if (from < end && from < file_end)
            count_range(input->paths[i], from - file_begin, end < file_end ? end - file_begin : UINT64_MAX, &tally);
        file_begin = file_end;
    }
    return tally_finish(&tally);
}
