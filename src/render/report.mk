libcore_la_SOURCES += src/render/report.h
