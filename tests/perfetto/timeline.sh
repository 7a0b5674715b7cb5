#!/bin/bash
# Exported timelines, in Perfetto's real importer.
# shellcheck source=tests/perfetto/lib.sh
. "$CUWHY_TEST_SOURCE/tests/perfetto/lib.sh"
run_under_node timeline.js
