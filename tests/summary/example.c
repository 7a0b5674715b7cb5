/* Writes a small trace with something for every table of the summary, and names that are hostile.
 * usage: example FILE [abandon] */
#include <stdio.h>

#include "base/clock.h"
#include "unit/builder.h"

#define TEMPLATE_KERNEL                                                                            \
    "void library::detail::elementwise_kernel<4, library::detail::Functor<float, "                 \
    "library::Array<char*, 3> >, library::detail::Offsets<library::Array<unsigned int, 3> > "      \
    ">(int, library::Array<char*, 3>)"

static void start_up(struct builder *b)
{
    builder_at(b, "/src/main.cu", 10);
    struct budget_row first = {
        .part_ns = {[CAUSE_INIT] = 230 * NS_PER_MS, [CAUSE_SELF] = NS_PER_MS}};
    int64_t id = builder_put_call(b, "cudaMalloc", CLASS_ALLOC_DEVICE,
                                  (struct call_row){.bytes = 4096}, first);
    builder_span(b, SPAN_DRIVER_START, id, 0, 100 * NS_PER_MS);
    builder_span(b, SPAN_CONTEXT_CREATE, id, 100 * NS_PER_MS, 130 * NS_PER_MS);

    builder_at(b, "/src/main.cu", 11);
    struct compilation_row jit = {.start_ns = b->thread->now_ns,
                                  .duration_ns = 50 * NS_PER_MS,
                                  .process_id = b->process_id,
                                  .module_name_id = writer_name(b->writer, "/lib/libfilters.so"),
                                  .targets_id = writer_name(b->writer, "sm_75 compute_75")};
    struct budget_row load = {
        .part_ns = {[CAUSE_JIT] = jit.duration_ns, [CAUSE_MODULE_LOAD] = 2 * NS_PER_MS}};
    jit.call_id = builder_put_call(b, "cuModuleLoad", CLASS_LOAD, (struct call_row){0}, load);
    writer_put(b->writer, TABLE_COMPILATION, &jit);
    writer_fact(b->writer, b->process_id, -1, "jit_cache", "read-only");
}

static void work(struct builder *b)
{
    builder_at(b, "/src/main.cu", 20);
    for (int i = 1; i <= 100; i++) {
        builder_launch(b, "scale(float*)", 3000, i * NS_PER_US);
        builder_sync(b, 4000);
    }
    builder_launch(b, TEMPLATE_KERNEL, 3000, 9000);
    builder_launch(b, "=cmd|\"a,b\"\n\033[2J</script>\xff", 3000, 8000);
    builder_copy(b, COPY_HOST_TO_DEVICE, MEMORY_PINNED, 1 << 20, 70000, true);
    int64_t now_ns = b->thread->now_ns;
    struct paging_row paging[] = {
        {0, now_ns, 5000, b->process_id, 0, UVM_HOST_TO_DEVICE, 4096, 0, 0},
        {0, now_ns, 7000, b->process_id, 0, UVM_HOST_TO_DEVICE, 61440, 0, 0},
        {0, now_ns, 0, b->process_id, -1, UVM_CPU_FAULT, 0, 1, 0},
    };
    for (int i = 0; i < 3; i++)
        writer_put(b->writer, TABLE_PAGING, &paging[i]);
}

static void contend(struct builder *b)
{
    struct wait_row wait = {.start_ns = b->thread->now_ns,
                            .duration_ns = 5 * NS_PER_MS,
                            .wait_id = 1,
                            .holder_thread_id = b->thread->id};
    builder_at(b, "/src/camera.cu", 41);
    wait.holder_call_id =
        builder_call(b, "cudaFree", CLASS_FREE_DEVICE, CAUSE_KERNEL_DRIVER, wait.duration_ns);
    builder_use_thread(b, 1);
    builder_compute(b, wait.start_ns);
    builder_at(b, "/src/render.cu", 7);
    wait.thread_id = b->thread->id;
    wait.call_id =
        builder_call(b, "cudaEventRecord", CLASS_EVENT_RECORD, CAUSE_LOCK, wait.duration_ns);
    writer_put(b->writer, TABLE_WAIT, &wait);
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    struct builder *b = builder_open(argv[1]);
    start_up(b);
    work(b);
    contend(b);
    writer_loss(b->writer, b->process_id, "GPU records", 3);
    if (argc == 2) {
        trace_close(builder_finish(b));
        return 0;
    }
    struct error error;
    bool ok = writer_commit(b->writer, b->end_ns, &error);
    writer_abandon(b->writer);
    map_free(&b->stack_ids);
    free(b->path);
    free(b);
    return !ok;
}
