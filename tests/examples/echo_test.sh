#!/usr/bin/env bash
# The echo server and its client, on loopback.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../harness.sh"

# Sets `server` and `address`. The server ends with this script, however that ends.
start_server() {
    touch log
    setpriv --pdeathsig KILL echo_server 127.0.0.1:0 >log 2>&1 &
    server=$!
    await grep -q '^listening at port' log
    address=127.0.0.1:$(sed -n 's/^listening at port //p' log)
}

stop_server() {
    kill "$server"
    wait "$server" || fail "the server ended with status $?: $(<log)"
}

test_each_client_gets_its_own_words_back() {
    start_server
    local name client clients=()
    for name in a b c; do
        echo_client "$address" "$name"{1..50} "" >"$name" &
        clients+=($!)
    done
    for client in "${clients[@]}"; do wait "$client"; done
    for name in a b c; do diff "$name" <(printf '%s\n' "$name"{1..50} "") || fail "client $name got other words"; done
    for client in 1 2 3; do
        await grep -qx "peer $client is lost: it closed its runtime" log
        expect_text log "peer $client has joined"
    done
    stop_server
}

test_a_client_that_says_too_much_is_evicted() {
    start_server
    expect_status 1 echo_client "$address" "$(printf '%5000s' '')"
    expect_text err "it evicted this process"
    expect_status 0 echo_client "$address" hello
    expect_equal "$(<out)" hello
    stop_server
}

test_only_a_client_with_the_key_is_served() {
    WEIR_KEY=sesame start_server
    expect_status 1 env WEIR_KEY=barley echo_client "$address" hello
    expect_text err "WEIR_KEY differs"
    expect_status 0 env WEIR_KEY=sesame echo_client "$address" hello
    stop_server
}

test_a_bad_address_is_explained() {
    expect_status 1 echo_server 4000
    expect_text err "expected host:port"
    expect_status 2 echo_client
}

run_test "$@"
