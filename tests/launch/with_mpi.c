/* A program that uses MPI beside Weir. Each argument is a step, so that a test can put them in any order. */
#include "support/support.h"

#include <mpi.h>

static int gather_by_mpi(void *context, const void *mine, void *all, size_t size)
{
    return MPI_Allgather(mine, (int)size, MPI_BYTE, all, (int)size, MPI_BYTE, *(MPI_Comm *)context);
}

/* Every rank tells the next a number, and gets the previous one's. */
static int pass_along(weir_t *weir, int number)
{
    int rank = weir_rank(weir), size = weir_size(weir), received;
    weir_request_t request;
    weir_lane_t *lane;

    CHECK_OK(weir_lane_open(weir, 0, WEIR_PRIORITY_HIGH, &lane));
    CHECK_OK(weir_isend(lane, (rank + 1) % size, 0, &number, sizeof number, &request));
    CHECK_OK(weir_recv(lane, (rank + size - 1) % size, 0, &received, sizeof received, NULL));
    CHECK_OK(weir_wait_all(&request, 1, PATIENCE));
    return received;
}

static void use_both(weir_t *weir)
{
    int rank, size, sum;

    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    CHECK_EQUAL(weir_rank(weir), rank);
    CHECK_EQUAL(weir_size(weir), size);
    int previous = pass_along(weir, rank);
    MPI_Allreduce(&previous, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK_EQUAL(sum, size * (size - 1) / 2);
}

/* The even ranks and the odd ones each make a job, in falling order, so that no rank is the launcher's by chance. */
static void use_halves(void)
{
    int world_rank, rank, size;
    weir_options_t *options;
    MPI_Comm half;
    weir_t *weir;

    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_split(MPI_COMM_WORLD, world_rank % 2, -world_rank, &half);
    MPI_Comm_rank(half, &rank);
    MPI_Comm_size(half, &size);
    CHECK_OK(weir_options_create(&options));
    CHECK_OK(weir_options_set_job(options, rank, size, gather_by_mpi, &half));
    CHECK_OK(weir_open(options, &weir));
    weir_options_destroy(options);
    MPI_Comm_free(&half);
    CHECK_EQUAL(weir_rank(weir), rank);
    CHECK_EQUAL(weir_size(weir), size);
    CHECK_EQUAL(pass_along(weir, world_rank), rank ? world_rank + 2 : world_rank % 2);
    CHECK_OK(weir_close(weir, PATIENCE));
}

int main(int argc, char **argv)
{
    weir_t *weir = NULL;

    for (char **step = argv + 1; step < argv + argc; step++) {
        if (strcmp(*step, "init") == 0)
            CHECK_EQUAL(MPI_Init(NULL, NULL), MPI_SUCCESS);
        else if (strcmp(*step, "finalize") == 0)
            CHECK_EQUAL(MPI_Finalize(), MPI_SUCCESS);
        else if (strcmp(*step, "open") == 0)
            CHECK_OK(weir_open(NULL, &weir));
        else if (strcmp(*step, "close") == 0)
            CHECK_OK(weir_close(weir, PATIENCE));
        else if (strcmp(*step, "pass") == 0)
            CHECK(pass_along(weir, weir_rank(weir)) != weir_rank(weir));
        else if (strcmp(*step, "both") == 0)
            use_both(weir);
        else if (strcmp(*step, "halves") == 0)
            use_halves();
        else if (strcmp(*step, "child") == 0)
            CHECK_EQUAL(system("attend"), 0);
        else
            FAIL("there is no step %s", *step);
    }
    puts("done");
    return EXIT_SUCCESS;
}
