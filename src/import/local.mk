SQL_FILES += src/import/nsys.sql
libcore_la_SOURCES += \
	src/import/calls.c \
	src/import/entities.c \
	src/import/importer.h \
	src/import/nsys.c src/import/nsys.h \
	src/import/nsys_source.c src/import/nsys_source.h \
	src/import/stacks.c \
	src/import/waits.c \
	src/import/work.c
SCRIPT_TESTS += tests/import/nsys.sh
EXTRA_DIST += tests/import/export.sql
dist_man_MANS += man/cuwhy-import.1
