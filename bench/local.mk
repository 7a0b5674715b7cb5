# The benchmarks need a GPU. `make gpu-programs` builds their programs.
CUDA_TARGETS += bench/cases/host_gap
EXTRA_DIST += bench/cases/cupy_source.py bench/cases/jax_shapes.py bench/cases/triton_again.py
# Each of these is built only if the toolkit has its library.
TOOLKIT_CASES = bench/cases/cudnn_find bench/cases/nvrtc_per_request
EXTRA_DIST += $(TOOLKIT_CASES:=.cu)
CLEANFILES += $(TOOLKIT_CASES)
GPU_TARGETS += $(if $(wildcard $(CUDA_ROOT)/include/cudnn.h),bench/cases/cudnn_find) \
	$(if $(wildcard $(CUDA_ROOT)/include/nvrtc.h),bench/cases/nvrtc_per_request)
CUDA_TARGETS += bench/programs/launches bench/cases/async_pool bench/cases/blocking_wait \
	bench/cases/graph_per_request bench/cases/healthy bench/cases/late_module \
	bench/cases/pageable_upload bench/cases/thrust_sort
BUSY_CASES = bench/cases/last_wave bench/cases/one_block_sum bench/cases/resend_table \
	bench/cases/shared_hog bench/cases/streams_in_turn
CUDA_TARGETS += $(BUSY_CASES)
$(BUSY_CASES): bench/cases/busy.cuh
EXTRA_DIST += bench/cases/busy.cuh bench/cases/fp32_products.py bench/cases/tuned_library.py \
	bench/cases/tuned_triton.py
CUDA_TARGETS += bench/cases/impossible_request bench/cases/leaked_scratch
EXTRA_DIST += bench/cases/summed_losses.py
CUDA_TARGETS += bench/cases/curable
EXTRA_DIST += bench/remedies bench/cases/curable.py bench/cases/cupy_products.py \
	bench/cases/tight_memory.py
EXTRA_PROGRAMS = bench/programs/sampling_cost
bench_programs_sampling_cost_LDADD = -ldl
CLEANFILES += bench/programs/sampling_cost
GPU_TARGETS += bench/programs/libfloor.so
CLEANFILES += bench/programs/libfloor.so
SCRIPT_TESTS += bench/selftest.sh
EXTRA_DIST += bench/harness.py bench/overhead bench/intervals.py bench/tools.py bench/turns.py \
	bench/programs/floor.c bench/programs/steps.py \
	bench/scale bench/import bench/kineto_file.py \
	bench/diagnosis bench/catalogue.py bench/trials.py bench/cases/gate.py bench/cases/stopwatch.py \
	bench/cases/empty_cache.py bench/cases/garbage_pause.py bench/cases/read_scalar.py \
	bench/cases/host_gap.py \
	bench/cases/generate_text.py bench/cases/lightning_fit.py bench/cases/numpyro_sampler.py

bench/programs/libfloor.so: bench/programs/floor.c src/base/api.c
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(COMPILE) -shared -fPIC -pthread $(LDFLAGS) -o $@ $^ -ldl

$(TOOLKIT_CASES): %: %.cu $(SAMPLE_INCLUDES)
	$(AM_V_GEN)$(NVCC_COMPILE) $(NVCC_GENCODE) -o $@ $(abs_srcdir)/$*.cu \
		-l$(firstword $(subst _, ,$(@F)))
