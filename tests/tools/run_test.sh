#!/usr/bin/env bash
# `weir run`, with shell commands as its ranks.
# shellcheck disable=SC2016 # The ranks expand what is in single quotes.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../harness.sh"

# Writes a process id to NAME.pid in one step, so that the file's presence means that the process is ready.
announce() {
    echo "$2" >"$1.new" && mv "$1.new" "$1.pid"
}

# Announces the caller, then idles for longer than any wait of a test.
idle_as() {
    announce "$1" "$BASHPID"
    exec sleep 60
}

has_state() {
    grep -qs "^State:.[$2]" "/proc/$(<"$1.pid")/status"
}

is_reaped() {
    [[ -e $1.pid && ! -e /proc/$(<"$1.pid") ]]
}

# Once the launcher is killed, reaping is up to a process 1 that may not do it.
is_dead() {
    is_reaped "$1" || has_state "$1" ZX
}

await_ready() {
    for name; do await test -e "$name.pid"; done
}

expect_reaped() {
    for name; do is_reaped "$name" || fail "$name is left"; done
}

export -f fail await announce idle_as has_state is_reaped await_ready

# The shell would start a background command with SIGINT and SIGQUIT ignored.
start_job() {
    env --default-signal weir run "$@" >out 2>err &
    launcher=$!
}

expect_job_status() {
    local status=0
    wait "$launcher" || status=$?
    expect_equal "$status" "$1"
}

test_ranks_learn_their_place_in_a_fresh_job() {
    expect_status 0 weir run -n 3 bash -c 'echo "$WEIR_RANK/$WEIR_SIZE $WEIR_JOB"'
    expect_equal "$(cut -d' ' -f1 out | sort | xargs)" "0/3 1/3 2/3"
    local job
    job=$(cut -d' ' -f2 out | sort -u)
    [[ $job =~ ^[0-9a-f]{32}$ ]] || fail "the job is named '$job'"
    [[ $(WEIR_JOB=$job weir run -n 1 printenv WEIR_JOB) != "$job" ]] || fail "two jobs share a name"
}

test_ranks_share_a_fresh_key_unless_one_is_given() {
    expect_status 0 env WEIR_KEY=' ' weir run -n 2 printenv WEIR_KEY
    local key
    key=$(sort -u out)
    [[ $key =~ ^[0-9a-f]{64}$ ]] || fail "the key is '$key'"
    [[ $(weir run -n 1 printenv WEIR_KEY) != "$key" ]] || fail "two jobs share a key"
    expect_equal "$(WEIR_KEY=mine weir run -n 1 printenv WEIR_KEY)" mine
    expect_equal "$(weir run -n 1 --set key=mine printenv WEIR_KEY)" mine
}

test_a_job_inside_a_rank_does_not_inherit_its_root() {
    expect_status 1 env WEIR_ROOT=outer:1 WEIR_RANK=3 weir run -n 1 printenv WEIR_ROOT
    expect_equal "$(WEIR_ROOT=own:1 weir run -n 1 printenv WEIR_ROOT)" own:1
}

test_the_program_keeps_its_arguments() {
    expect_status 0 weir run -n 1 printf '<%s>' -n 'a b' '' --help
    expect_equal "$(<out)" "<-n><a b><><--help>"
}

test_ranks_inherit_only_what_the_launcher_did() {
    local probe=(grep -E '^Sig(Blk|Ign)' /proc/self/status)
    expect_equal "$(weir run -n 1 "${probe[@]}")" "$("${probe[@]}")"
    expect_equal "$(weir run -n 1 ls /proc/self/fd)" "$(ls /proc/self/fd)"
}

test_a_setting_becomes_a_variable() {
    expect_status 0 weir run -n 1 --set poll_ratio=3:2:1 --set Weir_Name=a=b printenv WEIR_POLL_RATIO WEIR_NAME
    expect_equal "$(xargs <out)" "3:2:1 a=b"
}

expect_refusal() {
    expect_status 2 weir run "${@:2}"
    expect_text err "$1"
    [[ ! -e started ]] || fail "the job started"
}

test_a_bad_command_line_starts_nothing() {
    expect_refusal "-n is missing" touch started
    expect_refusal "the program is missing" -n 2
    expect_refusal '"-n" needs a value' -n
    for size in 0 -1 2x '' 65537 99999999999999999999; do expect_refusal "from 1 to 65536" -n "$size" touch started; done
    expect_refusal '"--fast" is not an option' -n 1 --fast touch started
    expect_refusal "neither core nor none" -n 1 --bind-to socket touch started
    expect_refusal "is not NAME=VALUE" -n 1 --set log touch started
    expect_refusal "did you mean WEIR_POLL_RATIO?" -n 1 --set pol_ratio=1:1:1 touch started
    expect_refusal 'WEIR_POLL_RATIO: "1:0:1" is out of range' -n 1 --set poll_ratio=1:0:1 touch started
    expect_refusal "WEIR_RANK is set by" -n 1 --set rank=0 touch started
}

test_a_program_that_cannot_start_gets_one_plain_message() {
    expect_status 127 weir run -n 4 --keep-going $'./no\e[2J\nsuch\xc2\x9b'
    expect_equal "$(<err)" 'weir: cannot run "./no\x1b[2J\x0asuch\u009b": No such file or directory'
    touch unexecutable
    expect_status 126 weir run -n 4 ./unexecutable
    expect_equal "$(<err)" 'weir: cannot run "./unexecutable": Permission denied'
}

test_only_rank_0_gets_standard_input() {
    expect_status 0 weir run -n 3 bash -c '((WEIR_RANK)) || await_ready 1 2
        sed "s/^/$WEIR_RANK:/"; announce $WEIR_RANK $$' <<<hello
    expect_equal "$(<out)" "0:hello"
}

test_one_failure_ends_the_rest() {
    expect_status 7 weir run -n 3 bash -c '((WEIR_RANK == 1)) || idle_as $WEIR_RANK; await_ready 0 2; exit 7'
    expect_equal "$(<err)" "weir: rank 1 exited with status 7"
    expect_reaped 0 2
}

test_keep_going_lets_the_rest_finish() {
    expect_status 7 weir run -n 3 --keep-going bash -c 'announce $WEIR_RANK $$
        case $WEIR_RANK in 2) exit 7 ;; 1) await is_reaped 2; exit 8 ;; 0) await is_reaped 1; echo finished ;; esac'
    expect_equal "$(<out)" finished
    expect_equal "$(<err)" $'weir: rank 2 exited with status 7\nweir: rank 1 exited with status 8'
}

# Both ranks end, rank 1 first, while their parent is stopped: it then finds the two failures at once.
fail_together() {
    start_job -n 2 bash -c 'announce $WEIR_RANK $$; ((WEIR_RANK)) || announce supervisor $PPID
        await test -e "go$WEIR_RANK"; if ((WEIR_RANK)); then eval "$2"; else eval "$1"; fi' rank "$1" "$2"
    await_ready 0 1 supervisor
    kill -STOP "$(<supervisor.pid)"
    await has_state supervisor T
    for rank in 1 0; do
        touch "go$rank"
        await has_state "$rank" Z
    done
    kill -CONT "$(<supervisor.pid)"
}

test_the_earlier_of_two_exits_wins() {
    fail_together 'exit 1' 'exit 9'
    expect_job_status 9
}

test_a_killed_rank_wins_over_the_peer_that_noticed() {
    fail_together 'kill -KILL $$' 'exit 1'
    expect_job_status 137
    expect_equal "$(<err)" "weir: rank 0 was killed by signal 9 (Killed)"
}

test_an_abort_does_not_hide_the_failure_before_it() {
    ulimit -c 0
    fail_together 'kill -ABRT $$' 'exit 9'
    expect_job_status 9
}

test_signals_that_end_a_job_reach_every_rank() {
    ulimit -c 0
    for signal in HUP INT QUIT TERM; do
        rm -f ./*.pid
        start_job -n 2 sh -c 'echo $$ >$WEIR_RANK.new; mv $WEIR_RANK.new $WEIR_RANK.pid; exec sleep 60'
        await_ready 0 1
        kill "-$signal" "$launcher"
        expect_job_status $((128 + $(kill -l "$signal")))
        expect_reaped 0 1
    done
}

test_a_user_signal_is_only_passed_on() {
    start_job -n 2 bash -c 'trap "touch got$WEIR_RANK" USR1; announce $WEIR_RANK $$; await test -e "got$WEIR_RANK"'
    await_ready 0 1
    kill -USR1 "$launcher"
    expect_job_status 0
}

test_statuses_survive_an_ignored_sigchld() {
    expect_status 3 env --ignore-signal=CHLD weir run -n 2 sh -c 'exit 3'
}

test_a_stopped_rank_gets_to_clean_up() {
    start_job -n 1 bash -c 'trap "exit 5" TERM; announce 0 $$; kill -STOP $$; await false'
    await_ready 0
    await has_state 0 T
    kill -TERM "$launcher"
    expect_job_status 5
}

test_a_rank_that_ignores_sigterm_is_killed() {
    start_job -n 1 bash -c 'trap "" TERM; idle_as child & idle_as 0'
    await_ready 0 child
    kill -TERM "$launcher"
    expect_job_status 137
    expect_reaped 0 child
}

test_a_job_that_succeeds_leaves_no_descendants() {
    expect_status 0 weir run -n 1 bash -c 'setsid bash -c "idle_as grandchild & idle_as child" &
        await_ready child grandchild'
    expect_reaped child grandchild
}

test_a_child_that_the_launcher_inherited_is_left_alone() {
    expect_status 0 bash -c 'idle_as bystander & await_ready bystander; exec weir run -n 1 true'
    has_state bystander RSD || fail "the bystander was killed"
    kill "$(<bystander.pid)"
}

start_family() {
    start_job -n 1 bash -c 'trap "" TERM; announce supervisor $PPID; setsid bash -c "idle_as child" & idle_as 0'
    await_ready supervisor 0 child
}

test_killing_the_launcher_kills_everything() {
    start_family
    kill -STOP "$(<supervisor.pid)"
    await has_state supervisor T
    kill -KILL "$launcher"
    for name in 0 child supervisor; do await is_dead "$name"; done
}

test_killing_the_supervisor_kills_everything() {
    start_family
    kill -KILL "$(<supervisor.pid)"
    expect_job_status 137
    expect_reaped 0 child
}

test_rank_0_reads_the_terminal_and_ctrl_c_ends_the_job() {
    echo '((WEIR_RANK)) || { read -r line; echo "$line" >heard; }; idle_as $WEIR_RANK' >rank
    mkfifo keyboard
    SHELL=$BASH env --default-signal script -qec 'exec weir run -n 2 bash rank' /dev/null <keyboard >out 2>err &
    launcher=$!
    exec 3>keyboard
    echo hello >&3
    await_ready 0 1
    printf '\003' >&3
    expect_job_status 130
    expect_equal "$(<heard)" hello
    expect_reaped 0 1
}

bindings() {
    "$@" bash -c 'echo "$WEIR_RANK $(sed -n "s/^Cpus_allowed_list:.//p" /proc/self/status)"' | sort -n | cut -d' ' -f2
}

# The cores, each named by its CPUs, on which a list such as 0-3,8 lies.
cores_of() {
    for range in ${1//,/ }; do
        seq -f /sys/devices/system/cpu/cpu%g/topology/thread_siblings_list "${range%-*}" "${range#*-}"
    done | xargs cat | sort -u
}

test_ranks_are_unbound_by_default() {
    expect_equal "$(bindings weir run -n 2 | uniq)" "$(bindings env WEIR_RANK=0)"
}

test_ranks_take_the_cores_in_turn() {
    local cores bound
    mapfile -t cores < <(cores_of "$(bindings env WEIR_RANK=0)")
    mapfile -t bound < <(bindings weir run -n $((${#cores[@]} + 1)) --bind-to core)
    expect_equal "${bound[-1]}" "${bound[0]}"
    expect_equal "$(for binding in "${bound[@]:1}"; do cores_of "$binding"; done | sort | xargs)" "${cores[*]}"
}

test_ranks_stay_within_the_binding_of_the_launcher() {
    local own
    own=$(bindings env WEIR_RANK=0)
    expect_equal "$(bindings taskset -c "${own##*[-,]}" weir run -n 2 --bind-to core | uniq)" "${own##*[-,]}"
}

run_test "$@"
