/* A peer is killed or stopped while memory is pinned for it. */
#include "rdma/groups.h"

#include <signal.h>

enum { SURVIVOR, VICTIM, BYSTANDER };
enum { BOARD_PID };

#define BOUT_SIZE (12 * MIB)

static atomic_int signal_at_next_read;

/* The read is then posted with a key that the sender may have taken back meanwhile. */
static int signal_before_a_read(struct ibv_qp *queue_pair, struct ibv_send_wr *request, struct ibv_send_wr **refused)
{
    int signal = request->opcode == IBV_WR_RDMA_READ ? atomic_exchange(&signal_at_next_read, 0) : 0;

    if (signal) raise(signal);
    return watched.fast.post_send(queue_pair, request, refused);
}

static void open_with_signals(struct role *role)
{
    fast_verbs.post_send = signal_before_a_read;
    CHECK_OK(role_open(role, NULL));
    if (role->index == VICTIM) role->board[BOARD_PID] = (uint64_t)getpid();
}

static void await_no_pins(const struct role *role)
{
    AWAIT(bytes_registered() == (int64_t)ib_counter(role, "pool_bytes"));
}

/* The victim dies as it begins to read, with a message of its own pinned. */
static void a_killed_peer_ends_its_operations_and_no_others(struct role *role)
{
    open_with_signals(role);
    weir_lane_t *lane = high_or_low_lane(role, 0);
    if (role->index != VICTIM) exchange(lane, SURVIVOR + BYSTANDER - role->index, 1, LARGE);
    if (role->index != BYSTANDER) connect_by_ib(role, 1);
    meet(role);
    if (role->index == VICTIM) {
        role_doom(role, VICTIM);
        signal_at_next_read = SIGKILL;
        start_send(lane, SURVIVOR, 1, BOUT_SIZE, 1);
        start_receive(lane, SURVIVOR, 1, BOUT_SIZE);
        await_death();
    }
    if (role->index == SURVIVOR) {
        struct operation *unmatched = start_receive(lane, VICTIM, 2, SMALL);
        struct operation *receive = start_receive(lane, VICTIM, 1, BOUT_SIZE);

        finish_with(start_send(lane, VICTIM, 1, BOUT_SIZE, 1), WEIR_ERR_PEER_LOST);
        finish_with(unmatched, WEIR_ERR_PEER_LOST);
        if (CHECK_EITHER(operation_wait(receive), WEIR_OK, WEIR_ERR_PEER_LOST) == WEIR_OK)
            pattern_check(receive->data, BOUT_SIZE, 1);
        operation_free(receive);
        await_no_pins(role);
        AWAIT(objects_alive(CALL_create_qp) < (int64_t)ib_counter(role, "queue_pairs"));
    }
    meet(role);
    exchange(lane, SURVIVOR + BYSTANDER - role->index, 2, LARGE);
    meet(role);
    CHECK_EITHER(role_close(role, PATIENCE), WEIR_OK, WEIR_ERR_PEER_LOST);
    check_nothing_is_left();
}

/* No queue pair tells of this death, since nothing is sent. */
static void a_peer_that_is_killed_while_idle_is_noticed(struct role *role)
{
    struct operation *receive = start_receive(connect_by_ib(role, 1), role->peer, 1, SMALL);

    meet(role);
    if (role->index == VICTIM) await_death();
    role_kill(role, VICTIM);
    finish_with(receive, WEIR_ERR_PEER_LOST);
    AWAIT(objects_alive(CALL_create_qp) == 0);
    CHECK_EITHER(role_close(role, PATIENCE), WEIR_OK, WEIR_ERR_PEER_LOST);
}

/* Most of the message has not been offered yet, so the cancel needs no word from the receiver. */
static void a_send_is_canceled_while_its_receiver_is_stopped_before_a_read(struct role *role)
{
    open_with_signals(role);
    weir_lane_t *lane = connect_by_ib(role, 1);
    meet(role);
    if (role->index == VICTIM) {
        signal_at_next_read = SIGSTOP;
        finish_with(start_receive(lane, SURVIVOR, 1, BOUT_SIZE), WEIR_ERR_ABORTED);
    } else {
        struct operation *send = start_send(lane, VICTIM, 1, BOUT_SIZE, 1);

        AWAIT(process_is_stopped((pid_t)role->board[BOARD_PID]));
        finish_by_cancel(send);
        await_no_pins(role);
        role_resume(role, VICTIM);
    }
    exchange_a_little(role, 2);
}

/* The stopped sender's device still answers reads. */
static void a_receive_is_canceled_while_its_sender_is_stopped(struct role *role)
{
    weir_lane_t *lane = connect_by_ib(role, 1);

    if (role->index == VICTIM) {
        struct operation *send = start_send(lane, SURVIVOR, 1, BOUT_SIZE, 1);

        finish_send(send);
        meet(role);
        return;
    }
    struct operation *receive = start_receive(lane, VICTIM, 1, BOUT_SIZE);
    AWAIT(ib_counter(role, "reads") > 0);
    role_stop(role, VICTIM);
    weir_status_t status = CHECK_EITHER(operation_cancel(receive), WEIR_OK, WEIR_ERR_CANCELED);
    if (status == WEIR_OK) pattern_check(receive->data, BOUT_SIZE, 1);
    guard_fill(receive->data, BOUT_SIZE);
    role_resume(role, VICTIM);
    if (status == WEIR_ERR_CANCELED) receive_pattern(lane, VICTIM, 1, BOUT_SIZE, 1);
    meet(role);
    CHECK_THAT(guard_is_intact(receive->data, BOUT_SIZE), "the device wrote into a buffer that was given up");
    operation_free(receive);
}

const struct scenario peer_scenarios[] = {
    {CLOSED(a_killed_peer_ends_its_operations_and_no_others), .roles = 3},
    {SCENARIO(a_peer_that_is_killed_while_idle_is_noticed)},
    {CLOSED(a_send_is_canceled_while_its_receiver_is_stopped_before_a_read)},
    {SCENARIO(a_receive_is_canceled_while_its_sender_is_stopped)},
    {0},
};
