#!/bin/bash
# What cuwhy compare means by the same output: the files that the runs write.
# shellcheck disable=SC2016
# shellcheck source=tests/compare/lib.sh
. "$CUWHY_TEST_SOURCE/tests/compare/lib.sh"

# try [OPTION...] SCRIPT [ARGUMENT...]: the changed side has A=1, and is the faster.
try() {
    compare 0 --try A=1 --metric 't=(.)' "${options[@]}" sh -c 'echo "t=${A:-5}" >&2; '"$1" sh "${@:2}"
}
options=()

states() {
    jq -r '[.compared.files[] | .path + ":" + .state] | join(" ")' out
}

test_a_result_in_a_file_is_compared() {
    echo mine >untouched
    mkdir deep
    try 'echo 42 >deep/result; echo $$ >log'
    expect_match out '^Files: +the same in every run: deep/result \(3 B\)$'
    expect_match out '^ +different between runs of one side, so no evidence: log '
    expect_match out '^Searched: +the working folder$'
    expect_match out 'keep the gain'
    options=(--json)
    try 'echo 42 >deep/result; echo $$ >log; echo >"name-$$"; rm "name-$$"'
    expect_equal "$(states)" 'deep/result:same log:varies'
    expect_json '${same_output}, ${compared.stdout}, ${compared.search_is_complete}' '1|empty|1'
    expect_equal "$(cat untouched deep/result)" $'mine\n42'
}

test_a_file_that_differs_rules_the_change_out() {
    try 'echo "4${A:-2}" >result; touch -d 2001-01-01 result; echo same'
    expect_match out '^Files: +DIFFERENT.*: result'
    expect_no_match out 'keep the gain'
    options=(--json)
    try '[ -n "$A" ] || echo 42 >result'
    expect_equal "$(states)" 'result:missing'
    expect_json '${same_output}, ${keep_with}' '0|'
}

test_a_file_that_varies_on_one_side_is_no_evidence() {
    options=(--json)
    try 'echo "${A:+$$}" >result; echo same'
    expect_equal "$(states)" 'result:unsteady'
    expect_json '${same_output}, ${keep_with} IS NOT NULL' '|1'
    try '[ -z "$A" ] || echo 1 >cache; echo same'
    expect_equal "$(states)" 'cache:added'
    expect_json '${same_output}' 1
}

test_nothing_compared_is_not_the_same() {
    try 'echo $$ >log'
    expect_match out 'No result could be compared'
    expect_no_match out 'the same'
    options=(--json)
    try ': >lock'
    expect_json '${same_output}, ${same_status}' '|1'
}

test_places_outside_the_working_folder() {
    local outside
    outside=$(realpath "$(mktemp -d "$scratch/outside-XXXXXX")")
    mkdir "$outside/given"
    export outside
    options=(--json --files "$outside/given")
    try 'echo 1 >"$1"; echo 1 >"${2#*=}"; echo "$A" >"$outside/given/c"; echo "$A" >"$outside/unseen"' \
        "$outside/a" --to="$outside/b"
    expect_equal "$(states)" "$outside/given/c:different $outside/a:same $outside/b:same"
    expect_equal "$(jq -r '.compared.searched | sort | join(" ")' out)" \
        ". $outside/a $outside/b $outside/given"
}

test_a_place_that_the_command_does_not_make_is_refused() {
    compare 1 --try A=1 --files resutl sh -c 'echo 1; echo "$A" >result'
    expect_match err '--files resutl: the command has run, and that is not there'
    options=(--json --files later)
    try 'mkdir -p later; echo 1 >later/result'
    expect_equal "$(states)" 'later/result:same'
}

test_odd_files_hold_nothing_up() {
    mkfifo pipe
    ln -s . loop
    try 'echo 1 >"$(printf "a\033[31m b")"' pipe /dev/zero /proc/self
    expect_match out '^Files: +the same in every run: a.*b \(2 B\)$'
    expect_no_match out $'\033'
}

test_stopped_runs_files_are_no_evidence() {
    options=(--json --duration 1s)
    try 'echo "$A" >progress; exec sleep 600'
    expect_equal "$(states)" 'progress:stopped'
    expect_json '${same_output}' ''
}

run_tests
