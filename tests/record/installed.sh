#!/usr/bin/env bash
# An install works after it was moved to a path with spaces, and for a user who is not root.
# With CUWHY_TEST_INSTALL, it tests the bin/ and share/ in that folder instead.
# shellcheck source=tests/record/lib.sh
. "$CUWHY_TEST_SOURCE/tests/record/lib.sh"
home="$scratch/my tools"
prefix=${CUWHY_TEST_INSTALL:-}

chmod 755 "$scratch"
mkdir "$home"
if [ -z "$prefix" ]; then
    env -u MAKEFLAGS -u MAKELEVEL -u LD_LIBRARY_PATH make -s -C "$build" install-exec-am install-data-am \
        DESTDIR="$scratch/staged" >"$scratch/log" 2>&1 || fail "$(cat "$scratch/log")"
    mv "$scratch/staged" "$home/cuwhy 1"
    prefix=$(find "$home" -path '*/bin/cuwhy')
    prefix=${prefix%/bin/cuwhy}
fi
# The build tree may be in a private folder.
cp -P "$build"/tests/double/{driver,cupti,nvml,runtime}/.libs/*.so* "$build/tests/double/scenario" "$home"

as_user() {
    local become=()
    if [ "$(id -u)" = 0 ] && setpriv --reuid=65534 --regid=65534 --clear-groups true 2>/dev/null; then
        become=(setpriv --reuid=65534 --regid=65534 --clear-groups)
    fi
    PATH="$prefix/bin:$home:$PATH" LD_LIBRARY_PATH=$home HOME=/nonexistent \
        CUWHY_SPOOL_DIR=$PWD timeout -k 5 120 "${become[@]}" "$@"
}

enter_work_folder() {
    mkdir -m 777 'my work'
    cd 'my work' || exit
}

test_records_and_reads() {
    enter_work_folder
    expect_status 0 as_user cuwhy record -o 'a run.sqlite' scenario steps
    expect_match err Verdict
    [ "$(id -u)" != 0 ] || ! setpriv --reuid=65534 true || [ ! -O 'a run.sqlite' ] || fail "root ran it"
    expect_sql 'a run.sqlite' 'SELECT count(*) FROM gpu_ops' 10
    expect_status 0 as_user cuwhy report 'a run.sqlite' --html 'a page.html'
    expect_match 'a page.html' '</html>'
    expect_status 0 as_user cuwhy export 'a run.sqlite' -o 'a run.json'
    expect_match 'a run.json' cudaLaunchKernel
}

test_the_tracer_finds_its_collector() {
    enter_work_folder
    CUDA_INJECTION64_PATH=$(find "$prefix/" -name libcuwhy.so -print -quit) CUWHY_OUTPUT=$trace \
        expect_status 0 as_user scenario steps
    expect_count gpu_ops 10
}

test_the_pool_is_preloaded() {
    enter_work_folder
    LD_DEBUG=libs ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 \
        expect_status 0 as_user cuwhy record --pool -- scenario steps
    grep -F "calling init: $prefix/" err >ours
    expect_match ours libcuwhy-swap
}

test_each_command_has_its_manual() {
    local command count=0
    for command in $(as_user cuwhy --help | sed -n 's/^  \([a-z]\+\)   *[a-z].*/\1/p'); do
        compgen -G "$prefix/share/man/man1/cuwhy-$command.1*" >/dev/null || fail "none for $command"
        count=$((count + 1))
    done
    [ $count -ge 12 ] || fail "--help lists $count commands"
}

run_tests
