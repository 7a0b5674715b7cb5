UNIT_TESTS += tests/compare/judging
SCRIPT_TESTS += tests/compare/compare.sh
