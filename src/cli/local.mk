bin_PROGRAMS += cuwhy
cuwhy_LDADD = libcore.la
cuwhy_SOURCES = src/cli/main.c src/cli/cli.c src/cli/cli.h src/cli/commands.def
cuwhy_SOURCES += src/cli/input.c src/cli/input.h
cuwhy_SOURCES += src/cli/summary.c src/cli/sql.c
cuwhy_SOURCES += src/cli/report.c
cuwhy_SOURCES += src/cli/export.c src/cli/view.c src/cli/showing.c src/cli/showing.h
cuwhy_SOURCES += src/cli/output.c src/cli/output.h
