libcore_la_SOURCES += \
	src/collect/symbol_dwarf.c src/collect/symbol_dwarf.h \
	src/collect/symbol_elf.c src/collect/symbol_elf.h \
	src/collect/symbol_modules.c src/collect/symbol_modules.h \
	src/collect/symbol_names.c src/collect/symbol_names.h \
	src/collect/symbol_ranges.h \
	src/collect/symbol_stack.c src/collect/symbol_stack.h \
	src/collect/symbols.c src/collect/symbols.h
