libcore_la_SOURCES += src/render/escape.c src/render/escape.h
libcore_la_SOURCES += src/render/json.c src/render/json.h
libcore_la_SOURCES += src/render/table.c src/render/table.h
libcore_la_SOURCES += src/render/table_query.c src/render/table_query.h
libcore_la_SOURCES += src/analyse/pulse.c src/analyse/pulse.h src/render/pulse.c src/render/pulse.h
