/* The two sides' GID tables differ in order, version and family. Both sides share rxe0, so each is shown its own part
 * of one real table. Soft-RoCE has only version 2, so entries of version 1 are made up, at indices that the device
 * refuses. */
#include "rdma/groups.h"

#include <arpa/inet.h>

#define ADDRESSES "fd77:a::1/64 10.88.0.1/24 fd77:b::1/64 10.99.0.1/24"

enum { UNUSED_INDEX = 200 };
enum { SHARES_IPV4, SHARES_IPV6, SHARES_NOTHING };

/* A table, in its order. A '1' and a blank before an address make it version 1. */
static const struct {
    const char *tables[2][5], *common;
} cases[] = {
    [SHARES_IPV4] = {{{"1 ::ffff:10.99.0.1", "fd77:a::1", "::ffff:10.77.0.1", "::ffff:10.99.0.1"},
                      {"::ffff:10.99.0.1", "1 ::ffff:10.99.0.1", "fd77:b::1", "::ffff:10.88.0.1"}},
                     "::ffff:10.99.0.1"},
    [SHARES_IPV6] = {{{"1 ::ffff:10.88.0.1", "1 fd77:b::1", "fd77:b::1"},
                      {"fd77:a::1", "::ffff:10.88.0.1", "fd77:b::1"}},
                     "fd77:b::1"},
    [SHARES_NOTHING] = {{{"1 ::ffff:10.88.0.1", "fd77:a::1"}, {"::ffff:10.88.0.1"}}, NULL},
};

static const char *const *own_table;
static union ibv_gid common;
static atomic_uint common_index, joinings;

static union ibv_gid gid_of(const char *address)
{
    union ibv_gid gid;

    CHECK(inet_pton(AF_INET6, address, gid.raw) == 1);
    return gid;
}

static bool are_equal(union ibv_gid one, union ibv_gid other)
{
    return memcmp(one.raw, other.raw, sizeof one.raw) == 0;
}

static ssize_t show_own_table(struct ibv_context *context, struct ibv_gid_entry *shown, size_t capacity, uint32_t flags,
                              size_t entry_size)
{
    struct ibv_gid_entry real[16];
    ssize_t real_count = watched.verbs.query_gid_table(context, real, COUNT_OF(real), flags, entry_size), count = 0;

    for (const char *const *row = own_table; *row; row++) {
        bool is_old = strncmp(*row, "1 ", 2) == 0;
        union ibv_gid gid = gid_of(*row + (is_old ? 2 : 0));

        for (ssize_t i = 0; i < real_count && (size_t)count < capacity; i++) {
            if (!are_equal(real[i].gid, gid)) continue;
            shown[count] = real[i];
            if (is_old) shown[count].gid_type = IBV_GID_TYPE_ROCE_V1;
            if (is_old) shown[count].gid_index += UNUSED_INDEX;
            if (!is_old && are_equal(gid, common)) common_index = real[i].gid_index;
            count++;
        }
    }
    return count;
}

static int check_addresses(struct ibv_qp *queue_pair, struct ibv_qp_attr *wish, int mask)
{
    if (mask & IBV_QP_AV) {
        CHECK(are_equal(wish->ah_attr.grh.dgid, common));
        CHECK_EQUAL(wish->ah_attr.grh.sgid_index, common_index);
        joinings++;
    }
    return watched.verbs.modify_qp(queue_pair, wish, mask);
}

static void open_with_own_table(struct role *role, const char *settings)
{
    rails_take(role);
    if (role->index == 0)
        rails_change("for a in " ADDRESSES "; do echo address add $a dev rail0; done | sed '/:/s/$/ nodad/' | ip -b -\n"
                     "until grep -q 0a63:0001 /sys/class/infiniband/rxe0/ports/1/gids/[0-9]; do :; done");
    meet_quietly(role);
    own_table = cases[role->variant].tables[role->index ^ role->round];
    if (cases[role->variant].common) common = gid_of(cases[role->variant].common);
    verbs.query_gid_table = show_own_table;
    verbs.modify_qp = check_addresses;
    settings_export("WEIR_IB_DEVICES=rxe0");
    CHECK_OK(role_open(role, settings));
}

/* In round 1 the sides swap tables, and the method changes. */
static void the_common_address_is_chosen(struct role *role)
{
    open_with_own_table(role, role->round ? "WEIR_IB_CONNECT=rdmacm" : "WEIR_IB_CONNECT=oob");
    connect_by_ib(role, 1);
    exchange_a_little(role, 1);
    CHECK(joinings > 0);
    CHECK_EQUAL(ib_counter(role, "connect_retries"), 0);
}

static void tables_with_nothing_in_common_mean_tcp(struct role *role)
{
    open_with_own_table(role, IB_OR_TCP);
    exchange_a_little(role, 1);
    AWAIT(peer_status_says(role, "RoCE version and IP family"));
    CHECK_EQUAL(calls_made(CALL_create_qp), 0);
}

const struct scenario gid_scenarios[] = {
    {VARIANT(the_one_common_ipv4_subnet_is_chosen, the_common_address_is_chosen, SHARES_IPV4), .rounds = 2},
    {VARIANT(ipv6_is_chosen_where_ipv4_differs_in_version, the_common_address_is_chosen, SHARES_IPV6), .rounds = 2},
    {CLOSED(tables_with_nothing_in_common_mean_tcp), .variant = SHARES_NOTHING},
    {0},
};
