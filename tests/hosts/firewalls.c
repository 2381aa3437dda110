/* Which ports Weir opens, and which connections it needs: behind a firewall, behind NAT, and on one host. */
#include "hosts/groups.h"

enum { PORTS = 10 };

#define RANGE "5000-5009"
#define WITHIN_RANGE PAIR_ROOT " WEIR_TCP_PORTS=" RANGE

/* Rank 0 is outside, on host 0, and the others are behind the firewall. */
static void create_firewalled_pair(void)
{
    host_pair_create(1);
    host_run(1, "nft 'table inet wall { chain in { type filter hook input priority 0; policy drop;"
                " ct state established accept; tcp dport " RANGE " accept; }; }'");
}

/* The hosts last through the rounds, and each round's ranks are killed in contact, which leaves their ports in use. */
static void ten_ports_serve_ten_ranks_and_serve_again_at_once(struct role *role)
{
    if (role->index == 0 && role->round == 0) create_firewalled_pair();
    host_enter(role, role->index != 0);
    CHECK_OK(role_open(role, WITHIN_RANGE));
    weir_lane_t *lane = role_lane(role, 0, WEIR_PRIORITY_HIGH);
    if (role->index != 0) {
        /* From any peer, so that the call has to come in through the firewall. */
        finish_receive(start_receive(lane, WEIR_ANY_PEER, 1, SMALL), 0, 1, SMALL, 1);
        exchange(lane, 0, 1, LARGE);
        CHECK_STATUS(weir_listen(role->weir, ":0", NULL), WEIR_ERR_SYSTEM);
        CHECK_CONTAINS(weir_last_error(), RANGE);
        meet(role);
        await_death();
    }
    for (int rank = 1; rank < role->count; rank++) {
        send_pattern(lane, rank, 1, SMALL, 1);
        exchange(lane, rank, 1, LARGE);
    }
    meet(role);
    for (int rank = 1; rank < role->count; rank++) role_kill(role, rank);
    for (int rank = 1; rank < role->count; rank++) AWAIT(weir_peer_status(role->weir, rank, NULL, 0) != WEIR_OK);
    CHECK_EITHER(role_close(role, PATIENCE), WEIR_OK, WEIR_ERR_PEER_LOST);
}

static void an_eleventh_rank_fails_the_job_and_all_name_the_range(struct role *role)
{
    if (role->index == 0) create_firewalled_pair();
    host_enter(role, role->index != 0);
    CHECK(role_open(role, WITHIN_RANGE) != WEIR_OK);
    CHECK_CONTAINS(weir_last_error(), "WEIR_TCP_PORTS (" RANGE ")");
}

/* The server has no route to the client's network, and sees only the router's address. */
static void a_client_behind_nat_needs_no_connection_back(struct role *role)
{
    enum { ROUTER = 2 };
    char address[WEIR_ADDRESS_SIZE] = "10.0.1.2:4000";

    if (role->index == CLIENT) {
        hosts_create(3);
        link_create(0, CLIENT, "192.168.0.2/24", ROUTER, "192.168.0.1/24");
        link_create(1, SERVER, "10.0.1.2/24", ROUTER, "10.0.1.1/24");
        host_run(CLIENT, "ip route add default via 192.168.0.1");
        host_run(ROUTER, "echo 1 >/proc/sys/net/ipv4/ip_forward\n"
                         "nft 'table ip nat { chain out { type nat hook postrouting priority 100;"
                         " oifname eth1 masquerade random; }; }'");
    }
    host_enter(role, role->index);
    role->weir = open_alone(role, NULL);
    if (role->round == 0 && role->index == SERVER) CHECK_OK(weir_listen(role->weir, ":4000", NULL));
    if (role->round == 1) share_address(role, address);
    meet(role);

    int peer = join_at(role, address);
    for (unsigned id = 0; id < 2; id++) {
        weir_lane_t *lane = high_or_low_lane(role, id);

        exchange_all_sizes(lane, peer, id);
        exchange(lane, peer, id, 4 * MIB);
    }
    if (role->index == SERVER) check_peer(role->weir, peer, WEIR_OK, "to 10.0.1.1");
}

/* The host has a link, and the job a key, so nothing but Weir's own choice keeps it to loopback. */
static void a_job_on_one_host_opens_no_port_beyond_loopback(struct role *role)
{
    static const char *const launches[] = {NULL, PAIR_ROOT, "WEIR_CHANNELS=tcp", PAIR_ROOT " WEIR_CHANNELS=tcp"};

    if (role->index == 0) host_pair_create(1);
    host_enter(role, 0);
    for (size_t i = 0; i < COUNT_OF(launches); i++) {
        CHECK_OK(role_open(role, launches[i]));
        exchange(role_lane(role, 0, WEIR_PRIORITY_HIGH), role->peer, i, LARGE);
        meet(role);
        if (role->index == 0)
            host_run(0, "ports=$(ss -Hltun); ! printf %%s \"$ports\" | grep -vF -e ' 127.0.0.1:' -e ' [::1]:'");
        meet(role);
        CHECK_OK(role_close(role, PATIENCE));
    }
}

const struct scenario firewall_scenarios[] = {
    {ON_HOSTS(ten_ports_serve_ten_ranks_and_serve_again_at_once), .roles = 1 + PORTS, .rounds = 2},
    {ON_HOSTS(an_eleventh_rank_fails_the_job_and_all_name_the_range), .roles = 2 + PORTS},
    {ON_HOSTS(a_client_behind_nat_needs_no_connection_back), .rounds = 2},
    {ON_HOSTS(a_job_on_one_host_opens_no_port_beyond_loopback)},
    {0},
};
