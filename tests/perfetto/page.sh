#!/bin/bash
# The page, in Chromium, and from there into the real Perfetto UI.
# shellcheck source=tests/perfetto/lib.sh
. "$CUWHY_TEST_SOURCE/tests/perfetto/lib.sh"
need_browser
run_under_node page.js
