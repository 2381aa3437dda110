# shellcheck shell=bash
# What the test scripts share. Each is run as `SCRIPT PATH_OF_WEIR BEHAVIOR`, in a directory of its own.
set -euo pipefail

# shellcheck disable=SC2034 # The scripts use it.
project=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")

fail() {
    echo "FAILED: $*" >&2
    head -v -n 100 out err >&2
    exit 1
}

# Runs a command with its output in the files `out` and `err`.
expect_status() {
    local expected=$1 status=0
    shift
    "$@" >out 2>err || status=$?
    ((status == expected)) || fail "status $status, not $expected, from: $*"
}

expect_equal() {
    [[ $1 == "$2" ]] || fail "got '$1', not '$2'"
}

expect_text() {
    grep -qF -- "$2" "$1" || fail "$1 lacks '$2'"
}

expect_line() {
    grep -qE -- "^ *$1\$" out || fail "no line matches '$1'"
}

expect_json() {
    expect_equal "$(jq -r "$1" out)" "$2"
}

# Polls until the command succeeds. Ranks use it too.
await() {
    local deadline=$((SECONDS + 20))
    until "$@"; do
        ((SECONDS < deadline)) || fail "timed out on: $*"
        sleep 0.01
    done
}

run_test() {
    PATH=$(dirname "$(realpath "$1")"):$PATH
    unset "${!WEIR_@}"
    export LC_ALL=C WEIR_IB_EXCLUDE='*' # So that a host with an RDMA device tests the same.
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    cd "$scratch"
    touch out err
    "test_$2"
}
