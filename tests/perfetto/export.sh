#!/bin/bash
# cuwhy export as a command: its files, messages and failures. timeline.sh checks what it draws.
# shellcheck source=tests/lib.sh
. "$CUWHY_TEST_SOURCE/tests/lib.sh"
trace=$scratch/camera.sqlite
"$build/tests/perfetto/example" camera "$trace" 3000 || fail "no example trace"

test_the_name_chooses_the_format() {
    for name in a.json a.json.gz a.pftrace a.pftrace.gz; do
        expect_status 0 cuwhy export "$trace" -o $name
        expect_equal "$(cat out err)" ""
    done
    expect_equal "$(jq '[.traceEvents[] | select(.cat == "call")] | length' a.json)" \
        "$(sqlite3 "$trace" 'SELECT count(*) FROM calls')"
    gzip -dc a.json.gz | cmp - a.json
    gzip -dc a.pftrace.gz | cmp - a.pftrace
    cuwhy export "$trace" -o - | cmp - a.json
    [ $((2 * $(stat -c %s a.pftrace))) -lt "$(stat -c %s a.json)" ] || fail "protobuf is not smaller"
}

test_an_overview_says_so() {
    expect_status 0 cuwhy export "$trace" -o a.json --max-events 1000
    expect_match err 'overview.*every stall is kept.*--from and --to, --finding or --full'
    expect_status 0 cuwhy export "$trace" -o a.json --max-events 1000 --from 40ms --to 45ms
    expect_no_match err overview
}

test_wrong_usage() {
    expect_status 2 cuwhy export "$trace"
    expect_match err 'give the file to write'
    expect_status 2 cuwhy export -o a.json
    expect_status 2 cuwhy export "$trace" -o a.json --finding 0
    expect_status 2 cuwhy export "$trace" -o a.json --from soon
    expect_status 1 cuwhy export "$trace" -o a.json --finding 99
    expect_match err 'so no finding 99'
    expect_status 1 cuwhy export "$trace" -o a.json --from 1h
    [ ! -e a.json ] || fail "a failed export left a file"
}

test_a_failure_loses_nothing() {
    cp "$trace" copy.sqlite
    expect_status 1 cuwhy export "$trace" -o copy.sqlite
    expect_match err 'is a trace'
    cmp "$trace" copy.sqlite

    echo earlier >a.json
    head -c 20000 "$trace" >short.sqlite
    expect_status 1 cuwhy export short.sqlite -o a.json
    expect_equal "$(cat a.json)" earlier

    # This one fails only when the timeline is drawn: the analysis is in the cache by then.
    expect_status 0 cuwhy export "$trace" -o b.json
    (
        ulimit -f 8
        trap '' XFSZ
        expect_status 1 cuwhy export "$trace" -o a.json
    )
    expect_match err 'cannot write.*File too large'
    expect_equal "$(cat a.json)" earlier
    expect_equal "$(echo a.json*)" a.json

    # The same, where a signal ends it.
    (
        ulimit -c 0 -f 8
        expect_status $((128 + $(kill -l XFSZ))) env --default-signal=XFSZ cuwhy export "$trace" -o a.json
    ) 2>/dev/null
    expect_equal "$(echo a.json*) $(cat a.json)" "a.json earlier"
}

test_an_output_that_cannot_be_written() {
    expect_status 1 cuwhy export "$trace" -o nowhere/a.json
    expect_match err 'cannot write nowhere/a.json: No such file'
    expect_status 1 cuwhy export "$trace" -o /dev/full
    expect_match err 'No space left'
}

test_a_replaced_file_keeps_its_mode_and_its_links() {
    echo earlier >private.json
    chmod 600 private.json
    ln -s private.json link.json
    expect_status 0 cuwhy export "$trace" -o link.json
    expect_equal "$(stat -c '%a %F' private.json link.json)" $'600 regular file\n777 symbolic link'
    expect_match private.json traceEvents
}

test_the_page_as_a_file() {
    expect_status 0 cuwhy report "$trace" --html a.html
    expect_equal "$(cat out err)" ""
    expect_match a.html '"verdict":"host-bound"'
    expect_status 2 cuwhy report "$trace" --html b.html --json
    expect_status 1 cuwhy report "$trace" --html "$trace"
    expect_match err 'is a trace'
}

test_the_cache_changes_no_result() {
    export XDG_CACHE_HOME=$PWD/cache
    cp "$trace" a.sqlite
    cuwhy export a.sqlite -o first.json
    entry=$(echo cache/cuwhy/digest-*)
    inode=$(stat -c %i "$entry")
    cuwhy export a.sqlite -o - | cmp - first.json
    expect_equal "$(stat -c %i "$entry")" "$inode" "the entry that should be reused"
    echo damaged >"$entry"
    cuwhy export a.sqlite -o - | cmp - first.json
    XDG_CACHE_HOME=$PWD/first.json cuwhy export a.sqlite -o - | cmp - first.json

    "$build/tests/perfetto/example" pooled a.sqlite 3000
    expect_status 0 cuwhy export a.sqlite -o -
    expect_match first.json 'Live device'
    expect_no_match out 'Live device'
}

run_tests
