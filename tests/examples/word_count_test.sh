#!/usr/bin/env bash
# The word count, against `tr | sort | uniq -c`.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../harness.sh"

count_with_coreutils() {
    for file; do cat -- "$file" && echo; done | tr -s '[:space:]' '\n' | sed '/^$/d' | sort | uniq -c |
        sort -s -k1,1nr | sed 's/^ *//'
}

expect_counts() {
    local ranks=$1 threads=$2
    shift 2
    count_with_coreutils "$@" >expected
    expect_status 0 weir run -n "$ranks" word_count --threads "$threads" -- "$@"
    cmp expected out || fail "$ranks ranks of $threads threads miscounted"
    expect_equal "$(<err)" ""
}

find_real_text() {
    mapfile -d '' texts < <(find "$project"/{docs,include,runtime,tools} -type f -print0)
    ((${#texts[@]} > 20)) || fail "the project's own files are missing"
}

test_real_text_is_counted_alike_by_any_team() {
    find_real_text
    expect_counts 1 1 "${texts[@]}"
    expect_counts 1 4 "${texts[@]}"
    expect_counts 3 1 "${texts[@]}"
    expect_counts 4 4 "${texts[@]}"
}

test_many_ranks_and_many_threads_agree() {
    find_real_text
    expect_counts 16 2 "${texts[@]}"
    expect_counts 2 48 "${texts[@]}"
}

test_it_runs_without_a_launcher() {
    echo 'to be or not to be' >text
    expect_status 0 word_count text
    expect_equal "$(<out)" $'2 be\n2 to\n1 not\n1 or'
}

test_top_keeps_the_most_frequent() {
    find_real_text
    count_with_coreutils "${texts[@]}" >expected
    expect_status 0 weir run -n 3 word_count --top 25 "${texts[@]}"
    expect_equal "$(<out)" "$(head -n 25 expected)"
}

test_files_without_words_give_no_output() {
    touch empty
    printf ' \t\r\n\n' >blank
    expect_status 0 weir run -n 3 word_count empty blank empty
    expect_equal "$(cat out err)" ""
}

test_crlf_counts_like_lf() {
    sed 's/$/\r/' "$project/docs/command.md" >crlf
    expect_counts 2 3 crlf
    cmp out <(count_with_coreutils "$project/docs/command.md") || fail "the line ends changed the counts"
}

test_a_file_without_a_final_newline_ends_its_word() {
    printf 'one two' >'-first file'
    printf 'two one' >second
    expect_counts 2 2 '-first file' second
    expect_equal "$(<out)" $'2 one\n2 two'
}

test_shares_may_be_cut_at_every_byte() {
    printf 'a bb  ccc\r\n a bb' >text
    expect_counts 4 6 text
}

test_a_word_may_be_longer_than_a_share() {
    head -c 3000000 /dev/zero | tr '\0' x >word
    { cat word && echo ' short' && cat word && echo ' ' && cat word && echo y; } >text
    expect_counts 3 3 text
    expect_equal "$(cut -c 1-7 out)" $'2 xxxxx\n1 short\n1 xxxxx'
}

test_words_are_bytes_in_any_locale() {
    printf 'naïve Straße 日本語 🙂 naïve à 日本語\nlatin\xe9 nul\0byte nul\0bite\n' >text
    count_with_coreutils text >expected
    expect_status 0 env LC_ALL=C.UTF-8 weir run -n 3 word_count text
    cmp expected out || fail "miscounted"
    expect_line '2 日本語'
}

test_large_lists_of_distinct_words_cross_intact() {
    seq 200000 >numbers
    expect_counts 2 2 numbers "$project/docs/command.md"
}

test_every_unreadable_file_is_named_once() {
    echo word >text
    mkdir folder
    expect_status 1 weir run -n 4 word_count missing text folder
    expect_equal "$(grep -c 'word_count: missing: No such file or directory' err)" 1
    expect_text err "word_count: folder: not a regular file"
    expect_equal "$(<out)" ""
}

test_a_bad_command_line_is_explained() {
    expect_status 2 weir run -n 2 word_count
    expect_text err "no file to count"
    expect_status 2 weir run -n 2 word_count --threads 0 text
    expect_text err "--threads takes a number from 1 to 256"
    expect_status 2 weir run -n 2 word_count --top ten text
    expect_text err "--top takes a number"
}

test_output_that_cannot_be_written_is_a_failure() {
    echo word >text
    expect_status 1 bash -c 'weir run -n 2 word_count text >/dev/full'
    expect_text err "standard output: No space left on device"
}

run_test "$@"
