# shellcheck shell=bash
# Shared by the stack tests.
# shellcheck source=tests/lib.sh
. "$CUWHY_TEST_SOURCE/tests/lib.sh"
PATH=$build/tests/stacks:$PATH
libraries=$build/tests/stacks/.libs
probe_library=$libraries/libcupti-probe.so

# probed COMMAND...: runs a program that loads the probe, which may have been built with a sanitizer.
probed() {
    local runtime
    runtime=$(ldd "$probe_library" | awk '/lib[at]san/ { print $3 }')
    LD_PRELOAD=$runtime ASAN_OPTIONS=detect_leaks=0 LD_LIBRARY_PATH=$PWD:$libraries expect_status 0 "$@"
}

# expect_site RECORD EXTENDED-REGEX [OWN-PREFIXES]: leaves the whole stack in the file `stack`.
expect_site() {
    resolve "$1" "${@:3}" >stack
    expect_match stack "^site $2\$"
}
