#!/usr/bin/env bash
# WEIR_ROOT between hosts. `attend` prints how near each rank is: k for kin, s for a stranger, f for far away.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/hosts.sh"

prepare() {
    export WEIR_SIZE=$1 WEIR_ROOT=$2 WEIR_KEY=open-sesame WEIR_OPEN_TIMEOUT=20s
    ranks=()
    : >out
}

# Takes the rank, its host, and any words to put before `attend`.
start_rank() {
    WEIR_RANK=$1 ip netns exec "$2" "${@:3}" attend >>out 2>>err &
    ranks+=($!)
}

await_ranks() {
    for rank in "${ranks[@]}"; do wait "$rank" || fail "a rank ended with status $?"; done
}

listeners_of() {
    ip netns exec "$1" ss -Hltn | awk '{ print $4 }' | sort | xargs
}

is_listening() {
    [[ $(listeners_of "$1") == "$2" ]]
}

use_host_names() {
    printf '%s\n' "$@" >names
    echo 'hosts: files' >sources
    mount --bind names /etc/hosts
    mount --bind sources /etc/nsswitch.conf
}

test_ranks_learn_who_shares_their_host() {
    make_hosts 2
    for root in 10.9.0.1:4000 '[fd09::1]:4000'; do
        prepare 4 "$root"
        for rank in 3 2 1 0; do start_rank $rank host$((rank % 2 + 1)); done
        await_ranks
        expect_lines '0/4 kfkf spans' '1/4 fkfk spans' '2/4 kfkf spans' '3/4 fkfk spans'
    done
}

test_another_boot_is_another_host() {
    make_hosts 1
    prepare 2 127.0.0.1:4000
    echo 00000000-0000-4000-8000-000000000000 >boot_id
    start_rank 0 host1
    start_rank 1 host1 sh -c 'mount --bind boot_id /proc/sys/kernel/random/boot_id && exec "$@"' sh
    await_ranks
    expect_lines '0/2 kf spans' '1/2 fk spans'
}

test_another_user_is_a_stranger() {
    unshare --map-user=7 true || skip "this host refuses user namespaces"
    make_hosts 1
    prepare 2 127.0.0.1:4000
    start_rank 0 host1
    start_rank 1 host1 unshare --map-user=7
    await_ranks
    expect_lines '0/2 ks within' '1/2 sk within'
}

test_rank_0_listens_only_where_it_is_told() {
    make_hosts 1
    use_host_names '127.0.0.1 localhost' '::1 localhost' '10.9.0.1 twice' '10.9.0.1 twice'
    local -A listeners=([127.0.0.1]='127.0.0.1:4000' [localhost]='127.0.0.1:4000 [::1]:4000' [twice]='10.9.0.1:4000'
        ['*']='0.0.0.0:4000 [::]:4000')
    for host in "${!listeners[@]}"; do
        prepare 2 "$host:4000"
        start_rank 0 host1
        await is_listening host1 "${listeners[$host]}"
        start_rank 1 host1
        await_ranks
        expect_lines '0/2 kk within' '1/2 kk within'
    done
}

# Nobody on the bridge has the link address that the first name leads to.
test_an_address_that_drops_packets_is_passed_over() {
    make_hosts 2
    use_host_names 'fd09::9 root' '10.9.0.1 root'
    ip -n host2 neighbour add fd09::9 lladdr 02:00:00:00:00:09 dev eth0
    prepare 2 root:4000
    start_rank 1 host2
    start_rank 0 host1
    await_ranks
    expect_lines '0/2 kf spans' '1/2 fk spans'

    WEIR_RANK=1 WEIR_OPEN_TIMEOUT=200ms expect_status 0 ip netns exec host2 attend
    expect_line 'failed: rank 0 did not open .* at root:4000 .*: tried .*fd09::9 \(Connection timed out\).*'
}

# The name is a pipe at first, so the test knows when a rank has looked for it in vain.
test_a_name_may_appear_late() {
    make_hosts 2
    prepare 2 root.test:4000
    use_host_names '10.9.0.1 root.test'
    mkfifo no_names
    mount --bind no_names /etc/hosts
    WEIR_RANK=1 attend >>out 2>>err &
    ranks+=($!)
    exec 3>no_names
    umount --lazy /etc/hosts
    exec 3>&-
    start_rank 0 host1
    await_ranks
    expect_lines '0/2 kf spans' '1/2 fk spans'

    WEIR_RANK=1 WEIR_ROOT=nowhere.test:4000 WEIR_OPEN_TIMEOUT=20ms expect_status 0 attend
    expect_text out 'cannot find the host nowhere.test'
}

test_rank_0_on_the_wrong_host_is_told_so() {
    make_hosts 2
    prepare 2 10.9.0.1:4000
    WEIR_RANK=0 WEIR_OPEN_TIMEOUT=50ms expect_status 0 ip netns exec host2 attend
    expect_text out 'not an address of its host'

    prepare 2 10.9.0.1:4000
    start_rank 0 host1
    start_rank 0 host2
    await_ranks
    expect_count 2 'two processes have WEIR_RANK=0'
}

test_more_ranks_than_the_lobby_holds_call_at_once() {
    local size=200
    [[ -z $SANITIZE ]] || size=20
    expect_status 0 weir run -n $size --set root=127.0.0.1:4000 attend
    expect_count $size "/$size k+ within"
}

test_a_root_needs_a_key_a_port_and_a_size() {
    expect_status 1 env WEIR_ROOT=127.0.0.1:4000 WEIR_RANK=0 WEIR_SIZE=2 weir info
    expect_text err 'WEIR_ROOT needs WEIR_KEY'
    expect_status 1 env WEIR_ROOT=127.0.0.1:4000 WEIR_KEY=k weir info
    expect_text err 'WEIR_SIZE is not'
    for root in 127.0.0.1 127.0.0.1:0 127.0.0.1:65536 ::1:4000; do
        expect_status 1 env WEIR_ROOT=$root WEIR_KEY=k WEIR_RANK=0 WEIR_SIZE=2 weir info
        expect_text err "WEIR_ROOT: \"$root\" is not valid"
    done
}

test_a_launcher_without_pmix_gets_a_warning() {
    expect_status 0 env SLURM_STEP_NUM_TASKS=4 attend
    expect_text err 'SLURM_STEP_NUM_TASKS is 4'
    expect_status 0 env SLURM_STEP_NUM_TASKS=4 WEIR_SIZE=1 attend
    expect_equal "$(<err)" ""
}

run_test "$@"
