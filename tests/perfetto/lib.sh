# shellcheck shell=bash
# Sourced by the tests that run under Node: finds what scripts/setup has fetched for them.
# shellcheck source=scripts/common.sh
. "$CUWHY_TEST_SOURCE/scripts/common.sh"
use_dependencies
# shellcheck source=tests/lib.sh
. "$CUWHY_TEST_SOURCE/tests/lib.sh"

have node && [ -f "${PERFETTO_UI:-}/engine_bundle.js" ] ||
    skip "no Node or no Perfetto: run scripts/setup test"

need_browser() {
    [ -n "${CUWHY_TEST_BROWSER:-}" ] && node -e 'require.resolve("playwright-core")' 2>/dev/null ||
        skip "no Chromium or no playwright-core: run scripts/setup test"
}

run_under_node() {
    cd "$scratch" && node --test-reporter=tap ${ONLY:+"--test-name-pattern=$ONLY"} \
        "$source_root/tests/perfetto/$1"
}
