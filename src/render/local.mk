libcore_la_SOURCES += src/render/escape.c src/render/escape.h
libcore_la_SOURCES += src/render/json.c src/render/json.h
