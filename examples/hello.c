/* A first program: every rank greets the next one. Run it with `weir run -n 4 ./hello`. */
#include <stdio.h>
#include <stdlib.h>
#include <weir.h>

static void check(weir_status_t status)
{
    if (status == WEIR_OK) return;
    fprintf(stderr, "hello: %s. %s\n", weir_strerror(status), weir_last_error());
    exit(1);
}

int main(void)
{
    weir_t *weir;
    weir_lane_t *lane;
    weir_request_t sending;
    check(weir_open(NULL, &weir));
    check(weir_lane_open(weir, 0, WEIR_PRIORITY_HIGH, &lane));

    int rank = weir_rank(weir), next = (rank + 1) % weir_size(weir), greeter;
    check(weir_isend(lane, next, /*tag=*/0, &rank, sizeof rank, &sending));
    check(weir_recv(lane, WEIR_ANY_PEER, /*tag=*/0, &greeter, sizeof greeter, NULL));
    check(weir_wait(&sending, WEIR_FOREVER, NULL));
    printf("rank %d got a hello from rank %d\n", rank, greeter);
    check(weir_close(weir, WEIR_FOREVER));
}
