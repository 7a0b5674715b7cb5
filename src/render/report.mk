libcore_la_SOURCES += \
	src/render/prose.c src/render/prose.h src/render/report.c src/render/report.h \
	src/render/report_json.c src/render/report_text.c
libcore_la_SOURCES += src/render/diff.h src/render/diff_json.c src/render/diff_text.c
dist_man_MANS += man/cuwhy-report.1 man/cuwhy-diff.1
