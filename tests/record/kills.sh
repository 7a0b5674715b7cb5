#!/bin/bash
# Kills program, collector or both at random moments. KILL_SEED and KILL_COUNT vary it.
# shellcheck source=tests/record/lib.sh
. "$CUWHY_TEST_SOURCE/tests/record/lib.sh"

test_random_kills() {
    python3 -B "$source_root/tests/record/kills.py" "$PWD" "${KILL_SEED:-1}" "${KILL_COUNT:-200}"
}

run_tests
