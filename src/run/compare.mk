libcore_la_SOURCES += \
	src/run/comparison.c src/run/comparison.h \
	src/run/estimate.c src/run/estimate.h \
	src/run/output.c src/run/output.h \
	src/run/rounds.c src/run/rounds.h \
	src/run/settings.c src/run/settings.h \
	src/run/swap_use.c src/run/swap_use.h \
	src/run/trial.c src/run/trial.h \
	src/render/comparison.h src/render/comparison_json.c src/render/comparison_text.c
cuwhy_SOURCES += src/cli/compare.c src/cli/prediction.c src/cli/prediction.h
dist_man_MANS += man/cuwhy-compare.1
