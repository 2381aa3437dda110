#!/usr/bin/env bash
# Jobs that Open MPI's mpirun starts, on one host and on two. CMakeLists.txt sets the upper-case variables.
# shellcheck disable=SC2016 # The ranks expand what is in single quotes.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/hosts.sh"

# libpmix 4.2 leaks in PMIx_Init and PMIx_Get, in any program. ASan's other checks stay on.
export ASAN_OPTIONS=detect_leaks=0

need_mpirun() {
    ((HAS_PMIX)) || skip "Weir is built without PMIx"
    command -v mpirun >/dev/null || skip "there is no mpirun"
    mpirun=(mpirun --allow-run-as-root --oversubscribe --bind-to none -n 4)
    export TMPDIR=$PWD WEIR_OPEN_TIMEOUT=20s
}

need_mpi() {
    need_mpirun
    command -v with_mpi >/dev/null || skip "Open MPI's development files are missing"
}

use_two_hosts() {
    make_hosts 2
    mpirun+=(--host 'host1:2,host2:2' --mca plm_rsh_agent "$project/tests/launch/remote_shell.sh"
        --mca plm_rsh_no_tree_spawn 1)
}

test_mpirun_starts_a_job() {
    need_mpirun
    expect_status 0 "${mpirun[@]}" hello
    expect_equal "$(sort out)" "$(printf 'rank %d got a hello from rank %d\n' 0 3 1 0 2 1 3 2)"
    expect_equal "$(<err)" ""
}

test_ranks_learn_who_shares_their_host() {
    need_mpirun
    use_two_hosts
    expect_status 0 "${mpirun[@]}" attend
    expect_lines '0/4 kkff spans' '1/4 kkff spans' '2/4 ffkk spans' '3/4 ffkk spans'
}

# Unnamed ones; one name twice, with new cards; then three that odd and even ranks open in opposite orders.
test_runtimes_keep_apart() {
    need_mpirun
    use_two_hosts
    expect_status 0 "${mpirun[@]}" bash -c '
        names=("&WEIR_NAME=a" "&WEIR_NAME=b" "&WEIR_NAME=c")
        ((PMIX_RANK % 2)) && names=(WEIR_NAME=c WEIR_NAME=b WEIR_NAME=a)
        exec attend "" WEIR_POLL_BUDGET=2 WEIR_NAME=x "WEIR_NAME=x WEIR_POLL_BUDGET=3" "${names[@]}"'
    expect_count 28 '^./4 .... spans$'
}

test_mpi_and_weir_start_and_end_in_any_order() {
    need_mpi
    local steps
    for steps in 'init open both close finalize' 'open init both finalize pass close' 'open pass close init finalize' \
        'init open both finalize pass close open pass close' 'init finalize open pass close'; do
        # shellcheck disable=SC2086 # A word for each step.
        expect_status 0 "${mpirun[@]}" with_mpi $steps
        expect_count 4 '^done$'
    done
}

test_mpi_and_weir_share_pmix_across_hosts() {
    need_mpi
    use_two_hosts
    expect_status 0 "${mpirun[@]}" with_mpi open init close open close finalize
    expect_count 4 '^done$'
}

test_a_subcommunicator_makes_a_job() {
    need_mpi
    expect_status 0 "${mpirun[@]}" with_mpi init halves open both halves close finalize
    expect_count 4 '^done$'
}

# Rank 3 comes only when the others have given up once. Their second try meets it.
test_the_timeout_holds_and_names_the_missing_rank() {
    need_mpirun
    use_two_hosts
    expect_status 0 "${mpirun[@]}" bash -c '
        have_failed() { (($(cat rank[012] | grep -c failed) == 3)); }
        touch rank{0,1,2}
        ((PMIX_RANK == 3)) || exec attend WEIR_OPEN_TIMEOUT=2s "" >rank$PMIX_RANK
        until have_failed; do sleep 0.01; done
        exec attend >rank3'
    cat rank? >out
    expect_count 3 '^failed: rank 3 of 4.* within WEIR_OPEN_TIMEOUT'
    expect_count 4 '^./4 .... spans$'
}

test_a_rank_that_fails_to_open_fails_the_others() {
    need_mpirun
    expect_status 0 "${mpirun[@]}" sh -c '[ $PMIX_RANK = 2 ] && exec attend ! ""; exec attend "" ""'
    expect_count 3 '^failed: rank 2 could not open: a planted failure$'
    expect_count 4 '^./4 kkkk within$'
}

test_weir_run_under_mpirun_makes_its_own_jobs() {
    need_mpirun
    expect_status 0 "${mpirun[@]}" sh -c 'weir run -n 2 attend && weir run -n 1 attend'
    expect_count 8 '^[01]/2 kk within$'
    expect_count 4 '^0/1 k within$'
}

test_weir_perf_uses_the_job_of_mpirun() {
    need_mpirun
    expect_status 0 "${mpirun[@]}" weir perf --json ring
    expect_json '.results[].ranks' 4
}

test_a_child_of_a_rank_does_not_take_its_place() {
    need_mpi
    expect_status 0 "${mpirun[@]}" with_mpi open child pass close
    expect_count 4 '^0/1 k within$'
    expect_text err 'so this one is a job of one'
}

# Nothing listens at that port in the test's own network, unless the test sees to it.
pose_as_launcher() {
    export PMIX_NAMESPACE=gone PMIX_RANK=0 PMIX_SERVER_URI{2,21,3,4,41}='gone.0;tcp4://127.0.0.1:4000' TMPDIR=$PWD
}

is_listening() {
    [[ $(ss -Hltn sport = :4000) ]]
}

# A stopped rank 0 of some other job makes a server that takes calls and never answers.
test_the_timeout_holds_when_the_server_is_silent() {
    ((HAS_PMIX)) || skip "Weir is built without PMIx"
    attend "WEIR_ROOT=127.0.0.1:4000 WEIR_KEY=k WEIR_RANK=0 WEIR_SIZE=2" &
    await is_listening
    kill -STOP $!
    pose_as_launcher
    expect_status 0 attend WEIR_OPEN_TIMEOUT=500ms
    expect_line "failed: the launcher's PMIx server did not answer within WEIR_OPEN_TIMEOUT"
}

test_a_pmix_that_fails_is_an_error() {
    pose_as_launcher
    expect_status 0 attend
    expect_line 'failed: a PMIx launcher started this process, but (PMIx_Init failed|Weir was built without PMIx).*'
    expect_status 0 env WEIR_SIZE=1 attend
    expect_lines '0/1 k within'
}

test_only_a_pmix_launcher_needs_libpmix() {
    ((HAS_PMIX)) || skip "Weir is built without PMIx"
    touch libpmix.so.2
    export LD_LIBRARY_PATH=$PWD
    expect_status 0 weir run -n 2 hello
    expect_status 1 env PMIX_NAMESPACE=job PMIX_RANK=0 weir info
    expect_text err 'its library does not load'
}

run_test "$@"
