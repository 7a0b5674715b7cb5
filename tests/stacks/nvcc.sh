#!/usr/bin/env bash
# Sites and module targets, against what the real nvcc generates. It needs no GPU.
# shellcheck source=tests/stacks/lib.sh
. "$CUWHY_TEST_SOURCE/tests/stacks/lib.sh"
nvcc=${CUWHY_TEST_NVCC:-no}
[ "$nvcc" != no ] || skip "there is no nvcc"
launches=$source_root/tests/stacks/launches.cu

# Links against tests/stacks/runtime.c, which lacks what only Thrust's error paths call.
link_to_fake_runtime() {
    nm -u launches.o | awk '$2 ~ /^cuda/ && $2 !~ /Malloc|Launch/ { print "void " $2 "(void) {}" }' >rest.c
    cc -c rest.c
    c++ -o launches launches.o rest.o -L"$libraries" -lcudart-fake -Wl,--allow-shlib-undefined
}

test_sites_are_past_stubs_and_thrust() {
    local level record line
    for level in -O0 -O2; do
        "$nvcc" -c -g $level -gencode arch=compute_75,code='[sm_75,compute_75]' "$launches"
        link_to_fake_runtime
        probed ./launches
        expect_match out '^targets sm_75 compute_75$'
        for record in malloc launch{1,2,3,4}; do
            line=$(grep -n "// $record\$" "$launches" | cut -d: -f1)
            expect_site "$record" "own launches.cu:$line .* process_frame"
        done
        strip --strip-debug launches
        probed ./launches
        for record in malloc launch{1,2,3,4}; do
            expect_site "$record" 'own \?:0 .* process_frame'
        done
    done
}

# The real runtime's first call loads the driver, and this driver takes a stack as it loads.
test_site_is_past_the_static_runtime() {
    echo 'void probe(const char *);
          __attribute__((constructor)) static void loaded(void) { probe("record"); }' >driver.c
    cc -shared -fPIC -o libcuda.so.1 driver.c "$probe_library"
    printf '%s\n' '#include <cuda_runtime.h>' 'int main() { float *data; cudaMalloc(&data, 4); }' >app.cc
    "$nvcc" -g -cudart static -o app app.cc
    probed ./app
    expect_site record 'own app.cc:2 .* main'
    expect_match stack '^native other \?:0 app.* cudaMalloc$'
    strip app
    probed ./app
    resolve record >stack
    expect_equal "$(grep -m 1 ' app+' stack | cut -d' ' -f2)" other "the stripped runtime's frame"
}

test_targets_of_each_kind_of_module() {
    echo '__global__ void kernel(int *data) { *data = 1; }' >kernel.cu
    "$nvcc" -ptx -arch=sm_75 -o old.ptx kernel.cu
    "$nvcc" -ptx -arch=sm_90a -o specific.ptx kernel.cu
    "$nvcc" -cubin -arch=sm_86 -o plain.cubin old.ptx
    "$nvcc" -cubin -arch=sm_90a -o specific.cubin specific.ptx
    "$nvcc" -fatbin -gencode arch=compute_90a,code=sm_90a -gencode arch=compute_75,code=compute_75 \
        -gencode arch=compute_75,code=sm_75 -Xfatbin -compress-all -o all.fatbin kernel.cu
    expect_equal "$(describe old.ptx)" compute_75
    expect_equal "$(describe specific.ptx)" compute_90a
    expect_equal "$(describe plain.cubin)" sm_86
    expect_equal "$(describe specific.cubin)" sm_90a
    expect_equal "$(describe all.fatbin)" 'sm_75 sm_90a compute_75'
    expect_equal "$(describe kernel.cu)" ''
    if "$nvcc" --help | grep -q sm_100f; then
        "$nvcc" -fatbin -arch=sm_100f -o family.fatbin kernel.cu
        describe family.fatbin >targets
        expect_match targets '^sm_100f .*compute_100f$'
    fi
}

run_tests
