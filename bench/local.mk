# The benchmarks need a GPU. `make gpu-programs` builds their programs.
CUDA_TARGETS += bench/programs/launches
GPU_TARGETS += bench/programs/libfloor.so
CLEANFILES += bench/programs/libfloor.so
EXTRA_DIST += bench/harness.py bench/overhead bench/intervals.py bench/tools.py bench/turns.py \
	bench/programs/floor.c bench/programs/steps.py

bench/programs/libfloor.so: bench/programs/floor.c
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(COMPILE) -shared -fPIC $(LDFLAGS) -o $@ $< -ldl
