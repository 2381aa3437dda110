#!/usr/bin/env bash
# `weir info`, and the command's own options.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../harness.sh"

test_the_command_explains_itself() {
    expect_status 0 weir --version
    expect_line 'weir [0-9]+\.[0-9]+\.[0-9]+'
    for command in '' run info perf; do
        expect_status 0 weir ${command:+"$command"} --help
        expect_text out "Usage: weir $command"
    done
    expect_status 2 weir
    expect_status 2 weir frobnicate
    expect_text err '"frobnicate" is not a command'
    expect_status 2 weir info json
    expect_text err '"json" is not an option'
}

test_text_shows_channels_and_the_origin_of_each_setting() {
    expect_status 0 env WEIR_SLICE_SIZE=64k weir info
    expect_line 'sm +available .+'
    expect_line 'WEIR_SLICE_SIZE +64 KiB +environment'
    expect_line 'WEIR_POLL_RATIO +8:4:1 +default'
    expect_equal "$(<err)" ""
}

test_json_keeps_text_as_text() {
    expect_status 0 env WEIR_NAME='a "b" \n é' weir info --json
    expect_json '.settings[] | select(.name == "WEIR_NAME") | .value + "/" + .origin' 'a "b" \n é/environment'
    expect_json '"weir " + .version' "$(weir --version)"
}

test_json_shows_the_binding() {
    local cpu
    cpu=$(sed -n 's/^Cpus_allowed_list:.\(.*[-,]\)\?//p' /proc/self/status)
    expect_status 0 taskset -c "$cpu" weir info --json
    expect_json .topology.binding "$cpu"
    expect_json '.topology | .cpus >= .cores and .cores >= 1' true
}

test_an_unavailable_channel_says_why() {
    expect_status 0 env WEIR_CHANNELS=self weir info --json
    expect_json '.channels[] | select(.name == "sm") | .available == false and (.detail | test("WEIR_CHANNELS"))' true
}

test_a_misspelt_variable_gets_one_warning() {
    expect_status 0 env WEIR_CHANELS=self weir info
    expect_equal "$(<err)" "weir: warning: WEIR_CHANELS is not a setting and is ignored; did you mean WEIR_CHANNELS?"
}

test_a_bad_value_fails_by_name() {
    expect_status 1 env WEIR_WAIT_SPIN=10 weir info --json
    expect_text err 'WEIR_WAIT_SPIN: "10" needs a unit'
    expect_equal "$(<out)" ""
}

test_the_key_is_never_shown() {
    expect_status 0 env WEIR_KEY=sesame WEIR_LOG=debug weir info
    expect_line 'WEIR_KEY +\(hidden\) +environment'
    cat out err >shown
    expect_status 0 env WEIR_KEY=sesame WEIR_KYE=sesame weir info --json
    cat out err >>shown
    expect_status 1 env WEIR_KEY=$'sesame\001' weir info
    expect_text err 'WEIR_KEY is not valid'
    cat out err >>shown
    expect_status 2 weir run -n 1 --set "key=sesame$(printf %0300d 0)" true
    expect_text err 'WEIR_KEY is not valid'
    ! grep sesame shown out err || fail "the key is shown"
}

test_output_that_cannot_be_written_is_a_failure() {
    expect_status 1 bash -c 'weir info >/dev/full'
    expect_text err "cannot write the output"
}

test_the_launched_ranks_form_a_job() {
    expect_status 0 weir run -n 2 bash -c "weir info --json >rank\$WEIR_RANK"
    expect_equal "$(jq -r '.settings[] | select(.name == "WEIR_RANK") | .value' rank0 rank1 | xargs)" "0 1"
}

test_the_settings_reference_is_current() {
    expect_status 0 env WEIR_POLL_BUDGET=7 weir info --markdown
    diff "$project/docs/settings.md" out || fail "run: weir info --markdown > docs/settings.md"
}

run_test "$@"
