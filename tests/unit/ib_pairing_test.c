/* Which addresses a port keeps, and which ports of two hosts are joined by them. */
#include "ib_hosts.h"

static struct ib_ports near, far;
static struct ib_pair pairs[PATHS_MAX];
static char reason[400];

static int reset(__attribute__((unused)) void **state)
{
    near.count = far.count = 0;
    return 0;
}

/* Each end as its device and the index in its GID table. */
static void assert_pairs(const struct ib_ports *first, const struct ib_ports *second, const char *expected)
{
    assert_true(ib_ports_are_sound(first) && ib_ports_are_sound(second));
    unsigned count = ib_pair_ports(first, second, pairs, reason, sizeof reason);
    char text[800] = "";
    for (unsigned i = 0; i < count; i++) {
        const struct ib_port *a = &first->at[pairs[i].port[0]], *b = &second->at[pairs[i].port[1]];
        sprintf(text + strlen(text), "%s%s/%u %s/%u", i ? ", " : "", a->device, a->gids[pairs[i].gid[0]].index,
                b->device, b->gids[pairs[i].gid[1]].index);
    }
    assert_string_equal(text, expected);
}

/* As Soft-RoCE has it: the link-local address at index 0, then the other. */
static struct ib_port *add_roce(struct ib_ports *host, const char *device, const char *address)
{
    static unsigned serial;
    char link_local[40];
    sprintf(link_local, "fe80::%x", ++serial);
    draft_roce(link_local, V2);
    if (address) draft_roce(address, V2);
    return add_port(host, device, IB_ROCE);
}

static struct ib_port *add_infiniband(struct ib_ports *host, const char *device, const char *gid, const char *ip)
{
    uint8_t hardware[20] = {0x80, 0, 1, 2};
    union ibv_gid raw = gid_from(gid);
    draft_gid(gid, IBV_GID_TYPE_IB, 0);
    memcpy(hardware + 4, &raw, sizeof raw);
    draft_interface("ib0", 5, hardware, sizeof hardware);
    hardware[19] ^= 0x80;
    draft_interface("ib01", 6, hardware, sizeof hardware);
    draft_ip("ib01", "192.0.2.1", 24);
    if (ip) draft_ip("ib0:1", ip, 24);
    return add_port(host, device, IB_INFINIBAND);
}

static void add_iwarp(struct ib_ports *host, const char *device, const char *ip)
{
    draft_gid("207:4300:1::", IBV_GID_TYPE_IB, 0);
    draft_interface("eth0", ETH0, (uint8_t[6]){2}, 6);
    draft_interface("eth1", 3, (uint8_t[6]){2, 7, 0x43, 0, 0, 1}, 6);
    draft_ip("eth0", "192.0.2.1", 24);
    draft_ip("eth1", ip, 24);
    add_port(host, device, IB_IWARP);
}

TEST(gid_tables_may_differ_in_order_version_and_family)
{
    draft_roce("fe80::a", V1), draft_roce("fe80::a", V2);
    draft_roce("10.0.0.1", V1), draft_roce("10.0.0.1", V2);
    draft_roce("fd00::1", V1), draft_roce("fd00::1", V2);
    add_port(&near, "a", IB_ROCE);

    static const struct {
        struct {
            const char *address;
            unsigned type;
        } table[5];
        const char *pair;
    } peers[] = {
        {{{"fd00::2", V2}, {"10.0.0.2", V2}, {"10.0.0.2", V1}, {"fe80::b", V2}}, "a/3 b/1"},
        {{{"fe80::b", V1}, {"10.0.0.2", V1}}, "a/2 b/1"},
        {{{"10.0.0.2", V1}, {"fe80::b", V2}, {"fd00::2", V2}}, "a/5 b/2"},
        {{{"10.9.0.2", V2}, {"fe80::b", V2}, {"fd00::2", V1}}, "a/4 b/2"},
        {{{"fe80::b", V2}, {"10.9.0.2", V1}, {"10.9.0.2", V2}}, "a/3 b/2"},
        {{{"fe80::b", V1}}, "a/0 b/0"},
    };
    for (size_t i = 0; i < count_of(peers); i++) {
        far.count = 0;
        for (size_t at = 0; peers[i].table[at].address; at++)
            draft_roce(peers[i].table[at].address, peers[i].table[at].type);
        add_port(&far, "b", IB_ROCE);
        assert_pairs(&near, &far, peers[i].pair);
    }
}

TEST(a_rare_kind_of_address_survives_hundreds_of_others)
{
    char address[40];
    for (unsigned i = 0; i < 200; i++) {
        sprintf(address, "10.7.0.%u", i + 1); /* A container's. */
        draft_gid(address, V2, 100 + i);
        sprintf(address, "10.1.%u.1", i);
        draft_roce(address, V2);
    }
    draft_roce("fd00::1", V1);
    assert_int_equal(add_port(&near, "a", IB_ROCE)->gid_count, IB_GIDS_MAX);
    draft_roce("fd00::2", V1);
    add_port(&far, "b", IB_ROCE);
    assert_pairs(&near, &far, "a/400 b/0");
    far.count = 0;
    add_roce(&far, "b", "10.1.3.2");
    assert_pairs(&near, &far, "a/7 b/1");
}

TEST(one_address_stands_for_its_subnet)
{
    draft_roce("fd00::1", V2), draft_roce("fd00::2", V2), draft_roce("fd00:1::1", V2);
    const struct ib_port *port = add_port(&near, "a", IB_ROCE);
    assert_int_equal(port->gid_count, 2);
    assert_int_equal(port->gids[1].index, 2);
    assert_int_equal(port->gids[1].prefix, 64);
    assert_int_equal(port->gids[1].scope, ETH0);
}

TEST(rails_are_matched_by_subnet_and_a_spare_port_stays_out)
{
    add_roce(&near, "x", "10.0.0.1"), add_roce(&near, "y", "10.0.1.1"), add_roce(&near, "z", "10.0.2.1");
    add_roce(&far, "x", "10.0.1.2"), add_roce(&far, "y", "10.0.0.2");
    assert_pairs(&near, &far, "x/1 y/1, y/1 x/1");
    add_roce(&far, "z", "10.0.3.2");
    assert_pairs(&near, &far, "x/1 y/1, y/1 x/1");
}

TEST(without_a_common_subnet_each_port_gets_one_routed_attempt)
{
    add_roce(&near, "x", "10.0.0.1"), add_roce(&near, "y", "10.0.1.1"), add_roce(&near, "z", NULL);
    add_roce(&far, "z", NULL), add_roce(&far, "y", "10.1.1.1"), add_roce(&far, "x", "10.1.0.1");
    assert_pairs(&near, &far, "x/1 x/1, y/1 y/1");
}

TEST(on_one_host_a_port_is_joined_to_itself)
{
    add_roce(&near, "x", "10.0.0.1"), add_roce(&near, "y", "10.0.0.2")->bandwidth /= 2, add_roce(&near, "z", NULL);
    assert_pairs(&near, &near, "x/1 x/1, y/1 y/1, z/0 z/0");
    far = (struct ib_ports){.count = 1, .at = {near.at[1]}};
    near.at[1].bandwidth /= 2;
    assert_pairs(&near, &far, "y/1 y/1");
}

TEST(an_address_that_both_hosts_have_is_no_way_between_them)
{
    add_roce(&near, "a", "172.17.0.1"), add_roce(&far, "b", "172.17.0.1");
    assert_pairs(&near, &far, "a/0 b/0");
}

TEST(the_fastest_ports_come_first_and_fill_the_paths)
{
    for (unsigned i = 0; i < IB_PORTS_MAX; i++) {
        char name[2] = {(char)('a' + i)}, address[40];
        sprintf(address, "10.0.0.%u", i + 1);
        add_roce(&near, name, address)->bandwidth = i + 1;
        sprintf(address, "10.0.0.%u", i + 101);
        add_roce(&far, name, address);
    }
    assert_pairs(&near, &far, "p/1 p/1, o/1 o/1, n/1 n/1, m/1 m/1, l/1 l/1, k/1 k/1, j/1 j/1, i/1 i/1");
}

TEST(infiniband_goes_by_the_subnet_prefix)
{
    const struct ib_port *port = add_infiniband(&near, "x", "fec0:0:0:1::1", NULL);
    assert_false(ib_gid_has_ip(port->gids));
    add_infiniband(&far, "x", "fec0:0:0:2::2", NULL);
    assert_pairs(&near, &far, "");
    assert_contains(reason, "InfiniBand subnets with different prefixes");
    add_infiniband(&far, "y", "fec0:0:0:1::3", NULL);
    assert_pairs(&near, &far, "x/0 y/0");
}

TEST(ipoib_gives_the_address_and_tells_fabrics_with_one_prefix_apart)
{
    const struct ib_port *port = add_infiniband(&near, "x", "fe80::1", "10.0.0.1");
    union ibv_gid ip = gid_from("10.0.0.1");
    assert_int_equal(port->gid_count, 1);
    assert_memory_equal(port->gids->ip, &ip, sizeof ip);
    assert_int_equal(port->gids->scope, 5);
    add_infiniband(&near, "y", "fe80::2", "10.0.1.1");
    add_infiniband(&far, "x", "fe80::3", "10.0.1.2"), add_infiniband(&far, "y", "fe80::4", "10.0.0.2");
    assert_pairs(&near, &far, "x/0 y/0, y/0 x/0");
}

TEST(iwarp_goes_by_ip_and_never_within_one_host)
{
    add_iwarp(&near, "x", "10.0.0.1"), add_iwarp(&near, "y", "10.0.0.2"), add_iwarp(&far, "y", "10.5.0.1");
    assert_string_equal(ib_port_show(near.at, 0).text, "x:1 10.0.0.1");
    assert_pairs(&near, &far, "y/0 y/0");
    assert_pairs(&near, &near, "");
    assert_contains(reason, "are on one host");
}

TEST(hosts_with_nothing_in_common_are_told_why)
{
    assert_pairs(&near, &far, "");
    assert_contains(reason, "neither side has a usable port");
    add_infiniband(&near, "ib", "fe80::1", NULL)->lid = 7;
    assert_pairs(&near, &far, "");
    assert_contains(reason, "one side has no usable port");
    draft_roce("10.0.0.2", V1);
    add_port(&far, "b", IB_ROCE);
    assert_pairs(&near, &far, "");
    assert_contains(reason, "ib:1 LID 7 and b:1 10.0.0.2 are on different kinds of network");
    add_roce(&near, "a", "10.0.0.1");
    assert_pairs(&near, &far, "");
    assert_contains(reason, "b:1 10.0.0.2 have no two addresses of one RoCE version and IP family");
}

#define assert_unsound(change) (far = near, (change), assert_false(ib_ports_are_sound(&far)))

TEST(ports_out_of_bounds_are_unsound)
{
    add_roce(&near, "a", "10.0.0.1");
    assert_true(ib_ports_are_sound(&near));
    assert_unsound(far.count = IB_PORTS_MAX + 1);
    assert_unsound(memset(far.at->device, 'x', IB_NAME_SIZE));
    assert_unsound(far.at->gid_count = IB_GIDS_MAX + 1);
    assert_unsound(far.at->gid_count = 0);
    assert_unsound(far.at->transport = IB_IWARP + 1);
    assert_unsound(far.at->mtu = IBV_MTU_4096 + 1);
    assert_unsound(far.at->bandwidth = 0);
    assert_unsound(far.at->gids[1].prefix = 129);
    assert_unsound(far.at->gids[1].type = V2 + 1);
}

#define pairing_test(name) cmocka_unit_test_setup(name, reset)

int main(void)
{
    const struct CMUnitTest tests[] = {
        pairing_test(gid_tables_may_differ_in_order_version_and_family),
        pairing_test(a_rare_kind_of_address_survives_hundreds_of_others),
        pairing_test(one_address_stands_for_its_subnet),
        pairing_test(rails_are_matched_by_subnet_and_a_spare_port_stays_out),
        pairing_test(without_a_common_subnet_each_port_gets_one_routed_attempt),
        pairing_test(on_one_host_a_port_is_joined_to_itself),
        pairing_test(an_address_that_both_hosts_have_is_no_way_between_them),
        pairing_test(the_fastest_ports_come_first_and_fill_the_paths),
        pairing_test(infiniband_goes_by_the_subnet_prefix),
        pairing_test(ipoib_gives_the_address_and_tells_fabrics_with_one_prefix_apart),
        pairing_test(iwarp_goes_by_ip_and_never_within_one_host),
        pairing_test(hosts_with_nothing_in_common_are_told_why),
        pairing_test(ports_out_of_bounds_are_unsound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
