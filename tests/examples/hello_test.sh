#!/usr/bin/env bash
# The first program, and the README's copy of it.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../harness.sh"

test_every_rank_is_greeted_by_the_one_before() {
    expect_status 0 weir run -n 3 hello
    expect_equal "$(sort out)" "$(printf 'rank %d got a hello from rank %d\n' 0 2 1 0 2 1)"
    expect_equal "$(<err)" ""
}

test_without_a_launcher_it_greets_itself() {
    expect_status 0 hello
    expect_equal "$(<out)" "rank 0 got a hello from rank 0"
}

test_a_bad_setting_fails_by_name() {
    expect_status 1 env WEIR_CHANNELS=pigeon hello
    expect_text err WEIR_CHANNELS
}

without_leading_comment() {
    awk 'NR == 1 && /^\/\*/ { in_comment = 1 } !in_comment { print } /\*\// { in_comment = 0 }'
}

test_the_readme_shows_this_program() {
    awk '/^```c$/ { inside = 1; next } inside && /^```/ { exit } inside' "$project/README.md" >shown
    diff <(without_leading_comment <"$project/examples/hello.c") <(without_leading_comment <shown) ||
        fail "the first C block of README.md is not examples/hello.c"
}

run_test "$@"
