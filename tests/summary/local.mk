check_PROGRAMS += tests/summary/example
tests_summary_example_LDADD = libbuilder.la libcore.la
SCRIPT_TESTS += tests/summary/summary.sh tests/summary/sql.sh
UNIT_TESTS += tests/unit/render tests/unit/summary tests/unit/store
tests_unit_summary_LDADD = libbuilder.la $(LDADD)
tests_unit_store_LDADD = libbuilder.la $(LDADD)
