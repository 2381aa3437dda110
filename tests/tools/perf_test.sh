#!/usr/bin/env bash
# `weir perf`: that each workload runs and reports its figures. How fast is no concern here.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../harness.sh"

# Runs the workloads given; the first argument lists the figures that they must report, as NAME/UNIT.
expect_figures() {
    expect_status 0 weir perf --json "${@:2}"
    expect_json '[.results[].figures[] | .name + "/" + .unit] | join(" ")' "$1"
    expect_json '[.results[].figures[].value | type == "number" and . >= 0] | all' true
    expect_equal "$(<err)" ""
}

expect_trials() {
    expect_json '[.results[] | "\(.workload),\(.bytes),\(.count),\(.ranks)"] | join(" ")' "$1"
}

test_single_streams_report_their_figures() {
    expect_figures "latency/us rate/Mmsg/s bandwidth/GB/s" latency rate bandwidth
    expect_trials "latency,8,null,2 rate,8,null,2 bandwidth,1048576,null,2"
    expect_json '[.results[].figures[].value > 0] | all' true
    expect_json '"weir " + .version' "$(weir --version)"
}

test_threads_report_the_least_served() {
    expect_figures "mt-rate/Mmsg/s least-served/share mt-round-trips/M/s least-served/share" \
        mt-rate 8 3 mt-round-trips 8 1
    expect_json '.results[0].figures[1].value | . > 0 and . <= 1' true
    expect_json '.results[1].figures[1].value' 1
}

test_deep_matching_reports_its_figures() {
    expect_figures "deep-match/Mmsg/s deep-match/Mmsg/s" deep-match 16 100 deep-match-any 20k 10
    expect_trials "deep-match,16,100,2 deep-match-any,20480,10,2"
}

test_urgent_reports_both_kinds_of_traffic() {
    expect_figures "urgent-p50/us urgent-p99/us urgent-bulk/GB/s" urgent 256k
    expect_json '.results[0].figures | .[0].value <= .[1].value' true
}

test_unattended_workloads_report_their_figures() {
    expect_figures "overlap-wait/us idle-cpu/%" overlap 256k idle
}

test_workloads_of_many_ranks_get_a_job_of_that_size() {
    expect_figures "ring-hop/us pss-largest/MiB pss-mean/MiB" ring 8 3 all-to-all 13 5
    expect_trials "ring,8,3,3 all-to-all,13,5,5"
    # A process holds at least the workload's own buffers.
    expect_json '.results[1].figures | .[0].value >= .[1].value and .[1].value >= 0.5' true
}

test_bystanders_report_their_cost() {
    expect_figures "client-memory/KiB crowded-trip/us slowdown/times latency/us slowdown/times" \
        idle-clients 8 20 quiet-peer
    expect_trials "idle-clients,8,20,2 quiet-peer,8,null,2"
    expect_json '[.results[].figures[].value > 0] | all' true
}

test_bystanders_refuse_what_they_cannot_measure() {
    expect_status 1 env WEIR_CHANNELS=tcp weir perf quiet-peer
    expect_text err "ranks 0 and 1 must share memory"
    ulimit -n 256
    expect_status 1 weir perf idle-clients
    expect_text err "1000 clients need"
}

test_the_table_has_a_row_for_each_figure() {
    expect_status 0 weir perf Rate 0 MT-RATE ' 1.5 KiB ' 2
    expect_line 'WORKLOAD +BYTES +COUNT +FIGURE +VALUE UNIT'
    expect_line 'rate +0 B +rate +[0-9.]+ Mmsg/s'
    expect_line 'mt-rate +1536 B +2 +mt-rate +[0-9.]+ Mmsg/s'
    expect_line 'mt-rate +1536 B +2 +least-served +[0-9.]+ share'
    expect_equal "$(wc -l <out)" 4
}

test_under_a_launcher_it_uses_that_job_and_prints_once() {
    expect_status 0 weir run -n 3 weir perf --json latency ring
    expect_trials "latency,8,null,2 ring,8,3,3"
}

test_a_job_of_the_wrong_size_is_refused() {
    expect_status 1 weir run -n 1 weir perf latency
    expect_text err "latency needs at least 2 ranks"
    expect_status 1 weir run -n 2 weir perf ring 8 3
    expect_text err "ring was asked for 3 ranks, and this job has 2"
}

test_a_bad_setting_fails_by_name() {
    expect_status 1 env WEIR_POLL_BUDGET=lots weir perf latency
    expect_text err 'WEIR_POLL_BUDGET: "lots"'
    expect_equal "$(<out)" ""
}

expect_refusal() {
    expect_status 2 weir perf "${@:2}"
    expect_text err "$1"
    expect_equal "$(<out)" ""
}

test_a_bad_command_line_runs_nothing() {
    expect_refusal '"speed" is not a workload' latency speed
    expect_refusal '"8" is not a workload' 8
    expect_refusal '"--fast" is not an option' --fast
    for size in -1 1.5 8x 1e3 0x10 '' 8T; do expect_refusal "\"$size\" is not a message size" rate "$size"; done
    expect_refusal "rate takes no COUNT" rate 8 4
    expect_refusal '"0" is not a number of threads from 1 to 256' mt-rate 8 0
    expect_refusal '"1" is not a number of ranks from 2' ring 8 1
    expect_refusal '"5" is one number too many' ring 8 4 5
}

test_the_manual_lists_every_workload() {
    expect_status 0 weir perf --help
    expect_equal "$(sed -n '/^| Workload /,/^$/p' "$project/docs/command.md" | cut -s -d'`' -f2 | xargs)" \
        "$(sed '1,/^WORKLOAD/d; s/ .*//' out | xargs)"
}

run_test "$@"
