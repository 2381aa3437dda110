/* The method that needs only notes: each side tells its first packet sequence number, then its queue pairs' numbers. */
#include "channels/ib/attempt.h"

#include <sodium.h>
#include <string.h>

enum { IB_ROUTED_HOPS = 64 };

static bool ib_oob_describe(struct ib_attempt *attempt, struct ib_detail *detail)
{
    /* Random, so that late packets for an earlier queue pair of the same number are out of sequence. */
    attempt->first_psn = randombytes_random() & IB_PSN_MASK;
    detail->words[detail->count++] = attempt->first_psn;
    for (unsigned i = 0; i < attempt->laid->queue_pair_count; i++)
        detail->words[detail->count++] = ib_link_queue_pair(attempt->laid, i)->qp_num;
    return true;
}

static struct ibv_ah_attr ib_oob_address(const struct ib_attempt *attempt)
{
    bool is_by_lid = attempt->transport == IB_INFINIBAND;
    struct ibv_ah_attr address = {.port_num = attempt->near.number, .dlid = is_by_lid ? attempt->far.lid : 0};
    if (is_by_lid && !attempt->needs_grh) return address;
    address.is_global = 1;
    address.grh.sgid_index = (uint8_t)attempt->near.gid.index;
    address.grh.hop_limit = is_by_lid ? 1 : IB_ROUTED_HOPS;
    memcpy(address.grh.dgid.raw, attempt->far.gid.raw, sizeof address.grh.dgid.raw);
    return address;
}

static bool ib_oob_join(const struct ib_attempt *attempt, const struct ib_detail *far)
{
    unsigned count = attempt->laid->queue_pair_count;
    if (far->count != 1 + count)
        return error_set(WEIR_ERR_UNREACHABLE, "the other end does not have %u queue pairs", count), false;
    struct ib_heading heading = {.address = ib_oob_address(attempt),
                                 .mtu = attempt->mtu,
                                 .send_psn = attempt->first_psn,
                                 .receive_psn = far->words[0]};
    for (unsigned i = 0; i < count; i++) {
        heading.far_number = far->words[1 + i];
        if (!ib_queue_pair_join(attempt, i, &heading)) return false;
    }
    return true;
}

static bool ib_oob_answer(struct ib_attempt *attempt, const struct ib_detail *request, struct ib_detail *answer)
{
    return ib_oob_describe(attempt, answer) && ib_oob_join(attempt, request);
}

static bool ib_oob_connect(struct ib_attempt *attempt, const struct ib_detail *answer)
{
    ib_attempt_enter(attempt, IB_PHASE_CONNECTING);
    if (!ib_oob_join(attempt, answer)) return false;
    ib_attempt_greet(attempt);
    return true;
}

const struct ib_method ib_oob_method = {
    .name = "oob",
    .kind = IB_CONNECT_OOB,
    .request = ib_oob_describe,
    .answer = ib_oob_answer,
    .connect = ib_oob_connect,
};
