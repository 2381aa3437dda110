/* Sends each argument to an echo_server, and prints what comes back: `echo_client 127.0.0.1:4000 hello world`. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weir.h>

int main(int argc, char **argv)
{
    if (argc < 2) {
        fputs("usage: echo_client HOST:PORT [TEXT...]\n", stderr);
        return 2;
    }
    weir_t *weir = NULL;
    weir_lane_t *lane;
    int server;
    if (weir_open(NULL, &weir) != WEIR_OK || weir_lane_open(weir, 0, WEIR_PRIORITY_HIGH, &lane) != WEIR_OK ||
        weir_connect(weir, argv[1], WEIR_FOREVER, &server) != WEIR_OK) {
        fprintf(stderr, "echo_client: %s\n", weir_last_error());
        if (weir) weir_close(weir, 0);
        return 1;
    }

    weir_status_t status = WEIR_OK;
    for (int i = 2; i < argc && status == WEIR_OK; i++) {
        char echo[4096];
        weir_result_t result;
        status = weir_send(lane, server, /*tag=*/0, argv[i], strlen(argv[i]));
        if (status == WEIR_OK) status = weir_recv(lane, server, /*tag=*/0, echo, sizeof echo, &result);
        if (status == WEIR_OK) printf("%.*s\n", (int)result.length, echo);
    }
    if (status != WEIR_OK) {
        char reason[256];
        weir_peer_status(weir, server, reason, sizeof reason);
        fprintf(stderr, "echo_client: %s. %s\n", weir_strerror(status), reason);
    }
    return weir_close(weir, WEIR_FOREVER) != WEIR_OK || status != WEIR_OK;
}
