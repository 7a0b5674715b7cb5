#!/bin/bash
# cuwhy sql, on the trace that example.c writes.
# shellcheck source=tests/lib.sh
. "$CUWHY_TEST_SOURCE/tests/lib.sh"
trace=$scratch/example.sqlite
"$build/tests/summary/example" "$trace" || fail "no example trace"
values="SELECT -1 AS n, 0.5 AS f, NULL AS missing, '=1,\"2\"' || char(27, 0, 10) AS t, x'00ff' AS b"

test_text() {
    expect_status 0 cuwhy sql "$trace" "SELECT name, count(*) AS calls FROM calls
                                        WHERE name IN ('cudaFree', 'cudaLaunchKernel') GROUP BY 1"
    expect_equal "$(cat out)" "name              calls
cudaFree              1
cudaLaunchKernel    102"
    expect_status 0 cuwhy sql "$trace" "$values; -- a comment"
    expect_equal "$(tail -1 out)" '-1  0.5  NULL     =1,"2"\x1b\x00\n  00ff'
}

test_csv() {
    expect_status 0 cuwhy sql --csv "$trace" "$values"
    expect_equal "$(cat out)" 'n,f,missing,t,b'$'\n''-1,0.5,,"'\''=1,""2""\x1b\x00\n",00ff'
    expect_status 0 cuwhy sql --csv "$trace" "SELECT id, name FROM calls WHERE 0"
    expect_equal "$(cat out)" id,name
}

test_json() {
    expect_status 0 cuwhy sql "$trace" "$values" --json
    expect_equal "$(python3 -c "import json; print(json.load(open('out'))['rows'])")" \
        "[{'n': -1, 'f': 0.5, 'missing': None, 't': '=1,\"2\"\\x1b\\x00\\n', 'b': '00ff'}]"
}

test_many_rows() {
    expect_status 0 cuwhy sql "$trace" "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n
                                        LIMIT 120000) SELECT i FROM n"
    expect_equal "$(wc -l <out) $(tail -1 out)" "120001 120000"
}

test_only_reads() {
    local before query
    before=$(cksum <"$trace")
    for query in "DELETE FROM call" "UPDATE meta SET value = 1" "DROP VIEW calls" "COMMIT" \
        "CREATE TEMP TABLE t(x)" "ATTACH 'made.db' AS other" "VACUUM INTO 'made.db'" \
        "PRAGMA journal_mode = WAL"; do
        expect_status 1 cuwhy sql "$trace" "$query"
        expect_match err 'must only read'
    done
    expect_equal "$(cksum <"$trace") $(ls)" "$before err"$'\n'out
    expect_status 0 cuwhy sql "$trace" "SELECT name FROM pragma_table_info('calls')"
    expect_match out '^duration_ns$'
}

test_bad_queries() {
    expect_status 1 cuwhy sql "$trace" "SELECT 1; SELECT 2"
    expect_match err 'more than one statement'
    expect_status 1 cuwhy sql "$trace" " "
    expect_match err 'empty'
    expect_status 1 cuwhy sql "$trace" "SELECT * FROM kernels"
    expect_match err 'no such table: kernels'
    expect_status 1 cuwhy sql --json "$trace" "SELECT abs(-9223372036854775807 - id) FROM calls"
    expect_match err 'overflow'
    expect_no_match out '\]}$'
    expect_status 2 cuwhy sql "$trace"
}

test_filters_narrow_the_views() {
    local counts="SELECT (SELECT count(*) FROM calls), (SELECT count(*) FROM gpu_ops),
        (SELECT count(DISTINCT call_id) FROM call_budget), (SELECT count(*) FROM launches),
        (SELECT count(*) FROM uvm), (SELECT count(*) FROM gpu_gaps) > 0"
    expect_status 0 cuwhy sql --csv --to 200ms "$trace" "$counts"
    expect_equal "$(tail -1 out)" 1,0,1,0,0,0
    expect_status 0 cuwhy sql --csv --from 240ms --pid 100 --device 0 "$trace" "$counts"
    expect_equal "$(tail -1 out)" 206,103,206,102,3,1
}

run_tests
