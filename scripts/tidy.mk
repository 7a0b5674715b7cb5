# Read after a build's Makefile, by scripts/lint. The target tidy/FILE runs clang-tidy on FILE with
# the preprocessor flags of the program or library that it is built into.
source_lists := $(filter-out DIST_SOURCES,$(filter %_SOURCES,$(.VARIABLES)))
owners_of = $(foreach list,$(source_lists),$(if $(filter $1,$($(list))),$(list:_SOURCES=)))
flags_of = $(or $($(firstword $(call owners_of,$1))_CPPFLAGS),$(AM_CPPFLAGS))

tidy/%: $(BUILT_SOURCES) config.h
	@report=$$($(CLANG_TIDY) --quiet $(srcdir)/$* -- -std=c11 -pthread $(DEFS) $(DEFAULT_INCLUDES) \
		$(call flags_of,$*) $(CPPFLAGS) 2>&1) || { printf '%s\n' "$$report"; false; }
