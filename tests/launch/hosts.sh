# shellcheck shell=bash
# What the scripts here share: each test runs isolated, and can make hosts out of network namespaces.
[[ ${IS_ISOLATED-} ]] || exec "$(dirname "${BASH_SOURCE[0]}")/isolate.sh" "$0" "$@"
# shellcheck source-path=SCRIPTDIR
source "$(dirname "${BASH_SOURCE[0]}")/../harness.sh"

skip() {
    echo "Skipped: $*."
    exit 77
}

# host1 is 10.9.0.1 and fd09::1, and so on. They share a bridge with the test, which is 10.9.0.254.
make_hosts() {
    ip link add bridge0 up type bridge
    ip address add 10.9.0.254/24 dev bridge0
    for ((i = 1; i <= $1; i++)); do
        ip netns add "host$i"
        ip link add "port$i" up master bridge0 type veth peer name eth0 netns "host$i"
        ip -n "host$i" address add "10.9.0.$i/24" dev eth0
        ip -n "host$i" address add "fd09::$i/64" dev eth0 nodad
        ip -n "host$i" link set eth0 up
        ip -n "host$i" link set lo up
    done
}

# The lines of `out`, in any order.
expect_lines() {
    expect_equal "$(sort out)" "$(printf '%s\n' "$@" | sort)"
}

# How many lines of `out` match, then the pattern.
expect_count() {
    expect_equal "$(grep -cE -- "$2" out)" "$1"
}
