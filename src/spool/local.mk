noinst_LTLIBRARIES += libspool.la
libspool_la_SOURCES = \
	src/spool/append.c src/spool/append.h \
	src/spool/folder.c src/spool/folder.h \
	src/spool/launcher.c src/spool/launcher.h \
	src/spool/layout.h \
	src/spool/options.c src/spool/options.h \
	src/spool/output.c \
	src/spool/records.h
libcore_la_SOURCES += src/spool/drain.c src/spool/drain.h
libcore_la_SOURCES += src/spool/recordings.c src/spool/recordings.h
libcore_la_LIBADD += libspool.la
