#!/usr/bin/env bash
# Native stacks, from programs that are compiled here in each of the ways that users do.
# shellcheck source=tests/stacks/lib.sh
. "$CUWHY_TEST_SOURCE/tests/stacks/lib.sh"

# compile OUTPUT SOURCE FLAG...
compile() {
    c++ -o "$@" -pthread -L"$libraries" -lcupti-probe -Wl,--allow-shlib-undefined
}

write_camera() {
    cat >camera.cc <<'END'
#include <thread>
extern "C" void probe(const char *);
namespace cam {
template <typename T> __attribute__((always_inline)) inline void grab(T) { probe("inlined"); asm(""); }
__attribute__((noinline)) void cudaLoop(int frames)
{
    grab(frames);
    asm("");
}
}
int main(int argc, char **)
{
    cam::cudaLoop(argc);
    std::thread([] { probe("thread"); asm(""); }).join();
}
END
}

test_inlined_calls_are_expanded() {
    local flags
    write_camera
    for flags in '-O0 -g' '-O2 -g' '-O2 -gdwarf-4 -no-pie' '-O2 -g -gz' '-O2 -g -gsplit-dwarf' \
        '-O2 -g -Wl,--build-id=none'; do
        # shellcheck disable=SC2086
        compile camera camera.cc $flags
        probed ./camera
        expect_site inlined 'own camera.cc:4 camera.* (cam::)?grab<int>'
        expect_equal "$(head -n 3 stack | cut -d' ' -f3,5 | tail -n 2 | xargs)" \
            'camera.cc:7 cam::cudaLoop camera.cc:13 main' "the callers with $flags"
        expect_no_match stack 'libcupti|own .* _start$|truncated'
        expect_site thread 'own camera.cc:14 .*operator\(\)'
        expect_no_match stack 'own .*(std::|invoke)'
    done
}

test_offset_is_what_addr2line_takes() {
    write_camera
    compile camera camera.cc -O2 -g
    cp camera unstripped
    strip camera
    probed ./camera
    expect_site inlined 'own \?:0 camera\+0x[0-9a-f]+ \?'
    addr2line -e unstripped "$(sed -n 's/^site.*+\(0x[0-9a-f]*\).*/\1/p' stack)" >line
    expect_match line 'camera.cc:4\b'
}

test_symbols_without_lines() {
    write_camera
    compile camera camera.cc -O2
    probed ./camera
    expect_site inlined 'own \?:0 camera.* cam::cudaLoop'
}

test_separate_debug_file() {
    write_camera
    compile camera camera.cc -O2 -g -Wl,--build-id
    mkdir .debug
    objcopy --only-keep-debug camera .debug/camera.debug
    objcopy --strip-all --add-gnu-debuglink=.debug/camera.debug camera
    probed ./camera
    expect_site inlined 'own camera.cc:4 .*'
}

test_rebuilt_or_missing_program_gives_no_wrong_line() {
    local id
    for id in sha1 none; do
        write_camera
        compile camera camera.cc -g -Wl,--build-id=$id
        probed ./camera
        sed -i '1i int moved() { return 1; }' camera.cc
        compile camera camera.cc -g -Wl,--build-id=$id
        expect_site inlined 'own \?:0 camera\+0x[0-9a-f]+ \?'
    done
    rm camera
    expect_site inlined 'own \?:0 camera\+0x[0-9a-f]+ \?'
    mkfifo camera
    expect_site inlined 'own \?:0 camera\+0x[0-9a-f]+ \?'
}

test_installed_library_is_passed_over_unless_own() {
    mkdir -p env/lib env/conda-meta
    echo 'extern "C" void probe(const char *); void allocate() { probe("record"); }' >tensor.cc
    echo 'void allocate(); int main() { allocate(); }' >main.cc
    compile env/lib/libtensor.so tensor.cc -g -shared -fPIC
    # By a relative path, which means nothing to the collector unless it is made absolute.
    compile main main.cc -g ./env/lib/libtensor.so
    probed ./main
    mkdir elsewhere
    cd elsewhere || return
    expect_site ../record 'own main.cc:1 .* main'
    expect_site ../record 'own tensor.cc:1 .* allocate' /nowhere::../env/lib
    expect_site ../record 'other main.cc:1 .* main' /nowhere
}

test_deep_stack_is_marked() {
    cat >deep.cc <<'END'
extern "C" void probe(const char *);
void descend(int depth) { depth ? descend(depth - 1) : probe("record"); }
int main() { descend(2000); }
END
    compile deep deep.cc -g
    probed ./deep
    expect_site record 'own deep.cc:2 .* descend'
    expect_match stack '^truncated$'
}

test_without_libunwind() {
    write_camera
    compile camera camera.cc -O2 -g
    echo 'not a library' >libunwind.so.8
    probed ./camera
    expect_site inlined 'own camera.cc:4 .*'
}

test_exceptions_stay_with_the_programs_unwinder() {
    cat >throw.cc <<'END'
#include <dlfcn.h>
extern "C" void probe(const char *);
int main()
{
    try { probe("record"); throw 1; } catch (int) { return dlsym(RTLD_DEFAULT, "unw_backtrace") != 0; }
}
END
    compile throw throw.cc -ldl
    probed ./throw
}

run_tests
