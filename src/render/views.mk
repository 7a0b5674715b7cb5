# The timeline, the page, and their server.
dist_man_MANS += man/cuwhy-export.1 man/cuwhy-view.1
SQL_FILES += src/render/digest.sql
libcore_la_SOURCES += \
	src/render/digest.c src/render/digest.h src/render/digest_make.c \
	src/render/digest_cache.c src/render/digest_cache.h \
	src/render/page.c src/render/page.h \
	src/render/page_data.c src/render/page_data.h src/render/page_picture.c \
	src/render/perfetto.c src/render/perfetto.h \
	src/render/perfetto_json.c src/render/perfetto_protobuf.c \
	src/render/scratch.c src/render/scratch.h \
	src/render/sorter.c src/render/sorter.h \
	src/render/timeline.c src/render/timeline.h src/render/timeline_canvas.h \
	src/render/timeline_calls.c src/render/timeline_gather.c \
	src/render/timeline_describe.c src/render/timeline_layout.c \
	src/render/timeline_pen.c src/render/timeline_pen.h \
	src/render/timeline_pieces.c src/render/timeline_pieces.h \
	src/render/timeline_tint.c src/render/timeline_tint.h \
	src/render/timeline_words.c src/render/timeline_words.h \
	src/render/window.c src/render/window.h \
	src/serve/server.c src/serve/server.h

VIEWER_FILES = viewer/page.html viewer/assemble.awk viewer/style.css viewer/bars.js \
	viewer/compare.js viewer/dom.js viewer/findings.js viewer/format.js viewer/frames.js \
	viewer/main.js viewer/perfetto.js viewer/report.js viewer/table.js
EXTRA_DIST += $(VIEWER_FILES)
BUILT_SOURCES += src/render/page.inc
src/render/page.inc: $(VIEWER_FILES)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	$(AWK) -v folder=$(srcdir)/viewer -f $(srcdir)/viewer/assemble.awk $< >$@.html && \
	od -An -v -tu1 $@.html | sed 's/[0-9][0-9]*/&,/g' >$@.tmp && rm $@.html && mv $@.tmp $@
