libcore_la_SOURCES += src/analyse/report.h

# Synthetic traces: a test links it with `NAME_LDADD = libbuilder.la $(LDADD)`.
check_LTLIBRARIES += libbuilder.la
libbuilder_la_SOURCES = tests/unit/builder.c tests/unit/builder.h
