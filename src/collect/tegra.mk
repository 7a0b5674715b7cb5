libcore_la_SOURCES += src/collect/tegra.c src/collect/tegra.h
UNIT_TESTS += tests/unit/tegra
tests_unit_tegra_LDADD = libbuilder.la $(LDADD)
