#include "unit/builder.h"

#include <stdio.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/util.h"

#define SUBMIT_NS 3000

static void require(bool ok, const struct error *error)
{
    if (ok)
        return;
    fprintf(stderr, "cannot build a trace: %s\n", error->message);
    abort();
}

static char *temporary_path(void)
{
    static int made;
    const char *folder = getenv("TMPDIR");
    return xprintf("%s/cuwhy-test-%d-%d.sqlite", folder ? folder : "/tmp", getpid(), made++);
}

struct builder *builder_open(const char *path)
{
    struct error error;
    struct builder *b = xcalloc(1, sizeof *b);
    b->temporary = !path;
    b->path = path ? xstrdup(path) : temporary_path();
    b->writer = writer_create(b->path, true, &error);
    require(b->writer, &error);
    b->process_id = writer_put(b->writer, TABLE_PROCESS, &(struct process_row){0});
    writer_fact(b->writer, 0, 0, "name", "Test GPU");
    writer_fact(b->writer, 0, 0, "compute_capability", "9.0");
    builder_use_thread(b, 0);
    return b;
}

struct trace *builder_finish(struct builder *b)
{
    struct error error;
    int64_t end_ns = max_i64(b->end_ns, b->gpu_end_ns);
    struct process_row process = {.id = b->process_id,
                                  .host_id = writer_name(b->writer, "host"),
                                  .pid = BUILDER_PID,
                                  .rank = -1,
                                  .command_id = writer_name(b->writer, "./app"),
                                  .end_ns = end_ns,
                                  .ending = ENDING_EXITED};
    writer_put(b->writer, TABLE_PROCESS, &process);
    require(writer_seal(b->writer, end_ns, &error), &error);
    struct trace *trace = trace_open(b->path, &error);
    require(trace, &error);
    if (b->temporary)
        unlink(b->path);
    map_free(&b->stack_ids);
    free(b->path);
    free(b);
    return trace;
}

void builder_use_thread(struct builder *b, int index)
{
    b->thread = &b->threads[index];
    if (b->thread->id)
        return;
    struct thread_row thread = {.process_id = b->process_id, .tid = BUILDER_PID + index};
    struct queue_row queue = {.process_id = b->process_id, .stream = 7 + index};
    b->thread->id = writer_put(b->writer, TABLE_THREAD, &thread);
    b->thread->queue_id = writer_put(b->writer, TABLE_QUEUE, &queue);
}

static int64_t module_id(struct builder *b, const char *path)
{
    struct module_row module = {.path_id = writer_name(b->writer, path)};
    return writer_intern(b->writer, TABLE_MODULE, &module);
}

void builder_through(struct builder *b, const char *module, const char *function, const char *file,
                     int line)
{
    /* As a recording does, it holds each stack once. */
    uint64_t key = hash_text(hash_mix(hash_text(0, file), line), module ? module : "");
    key = hash_text(key, function ? function : "");
    b->stack_id = map_get(&b->stack_ids, key);
    if (b->stack_id)
        return;
    struct site_row own = {.function_id = writer_name(b->writer, "work"),
                           .file_id = writer_name(b->writer, file),
                           .line = line,
                           .module_id = module_id(b, "app"),
                           .python = ends_with(file, ".py"),
                           .own = true};
    struct stack_row stack = {.site_id = writer_intern(b->writer, TABLE_SITE, &own),
                              .first_frame_id = writer_last_id(b->writer, TABLE_STACK_FRAME) + 1,
                              .frame_count = module ? 2 : 1};
    b->stack_id = writer_put(b->writer, TABLE_STACK, &stack);
    map_put(&b->stack_ids, key, b->stack_id);
    if (module) {
        struct site_row inner = {.function_id = writer_name(b->writer, function),
                                 .module_id = module_id(b, module)};
        struct stack_frame_row frame = {0, b->stack_id,
                                        writer_intern(b->writer, TABLE_SITE, &inner)};
        writer_put(b->writer, TABLE_STACK_FRAME, &frame);
    }
    writer_put(b->writer, TABLE_STACK_FRAME,
               &(struct stack_frame_row){0, b->stack_id, stack.site_id});
}

void builder_at(struct builder *b, const char *file, int line)
{
    if (file)
        builder_through(b, NULL, NULL, file, line);
    else
        b->stack_id = 0;
}

void builder_compute(struct builder *b, int64_t duration_ns)
{
    b->thread->now_ns += duration_ns;
    b->end_ns = max_i64(b->end_ns, b->thread->now_ns);
}

int64_t builder_put_call(struct builder *b, const char *name, enum api_class class,
                         struct call_row call, struct budget_row budget)
{
    struct api_row api = {.layer = starts_with(name, "cuda") ? LAYER_RUNTIME : LAYER_DRIVER,
                          .name_id = writer_name(b->writer, name),
                          .class = class};
    call.start_ns = b->thread->now_ns;
    call.duration_ns = 0;
    for (int cause = 0; cause < BUDGET_CAUSES; cause++)
        call.duration_ns += budget.part_ns[cause];
    call.thread_id = b->thread->id;
    call.api_id = writer_intern(b->writer, TABLE_API, &api);
    call.queue_id = b->thread->queue_id;
    call.stack_id = b->stack_id;
    call.tracer_head_ns = budget.part_ns[CAUSE_TRACER];
    call.ioctl_ns = max_i64(call.ioctl_ns, budget.part_ns[CAUSE_KERNEL_DRIVER]);
    bool plain = call.duration_ns == budget.part_ns[CAUSE_SELF] + call.tracer_head_ns;
    call.flags |= plain ? 0 : CALL_EXAMINED;
    budget.id = writer_put(b->writer, TABLE_CALL, &call);
    if (!plain)
        writer_put(b->writer, TABLE_BUDGET, &budget);
    builder_compute(b, call.duration_ns);
    return call.id;
}

int64_t builder_call(struct builder *b, const char *name, enum api_class class, enum cause cause,
                     int64_t duration_ns)
{
    struct budget_row budget = {0};
    budget.part_ns[cause] = duration_ns;
    return builder_put_call(b, name, class, (struct call_row){0}, budget);
}

/* The model does not look at what the thread did: idle time before the launch is the host's. */
static void put_gap(struct builder *b, const struct op_row *op, int64_t ready_ns)
{
    if (!b->gpu_end_ns || op->start_ns <= b->gpu_end_ns)
        return;
    struct gap_row gap = {op->id, op->start_ns - b->gpu_end_ns, CAUSE_QUEUED,
                          .call_id = op->call_id};
    gap.host_ns = max_i64(0, ready_ns - BUILDER_LATENCY_NS - SUBMIT_NS - b->gpu_end_ns);
    if (op->start_ns == ready_ns)
        gap.cause = gap.host_ns * 2 > gap.duration_ns ? CAUSE_HOST : CAUSE_LAUNCH;
    writer_put(b->writer, TABLE_GAP, &gap);
}

int64_t builder_put_op(struct builder *b, struct shape_row shape, int64_t call_id, int64_t ready_ns,
                       int64_t duration_ns, int64_t bytes)
{
    struct builder_thread *thread = b->thread;
    struct op_row op = {.start_ns = max_i64(ready_ns, thread->stream_end_ns + BUILDER_SPACING_NS),
                        .duration_ns = duration_ns,
                        .queue_id = thread->queue_id,
                        .shape_id = writer_intern(b->writer, TABLE_SHAPE, &shape),
                        .call_id = call_id,
                        .bytes = bytes};
    thread->last_op_id = writer_put(b->writer, TABLE_OP, &op);
    put_gap(b, &op, ready_ns);
    thread->stream_end_ns = END_NS(&op);
    b->gpu_end_ns = max_i64(b->gpu_end_ns, END_NS(&op));
    return op.id;
}

void builder_span(struct builder *b, enum span_kind kind, int64_t call_id, int64_t start_ns,
                  int64_t duration_ns)
{
    struct span_row span = {.start_ns = start_ns,
                            .duration_ns = duration_ns,
                            .thread_id = b->thread->id,
                            .call_id = call_id,
                            .kind = kind,
                            .amount_ns = duration_ns};
    writer_put(b->writer, TABLE_SPAN, &span);
}

int64_t builder_launch(struct builder *b, const char *kernel, int64_t call_ns, int64_t run_ns)
{
    int64_t call_id = builder_call(b, "cudaLaunchKernel", CLASS_LAUNCH, CAUSE_SELF, call_ns);
    struct shape_row shape = {.kind = OP_KERNEL,
                              .name_id = writer_name(b->writer, kernel),
                              .grid = {1, 1, 1},
                              .block = {32, 1, 1}};
    builder_put_op(b, shape, call_id, b->thread->now_ns + BUILDER_LATENCY_NS, run_ns, 0);
    return call_id;
}

static struct budget_row wait_for_stream(const struct builder *b)
{
    struct budget_row budget = {0};
    budget.part_ns[CAUSE_GPU_WAIT] = max_i64(0, b->thread->stream_end_ns - b->thread->now_ns);
    budget.op_id = budget.part_ns[CAUSE_GPU_WAIT] ? b->thread->last_op_id : 0;
    return budget;
}

int64_t builder_sync(struct builder *b, int64_t wakeup_ns)
{
    struct budget_row budget = wait_for_stream(b);
    budget.part_ns[budget.op_id ? CAUSE_WAKEUP : CAUSE_SELF] = budget.op_id ? wakeup_ns : 1000;
    return builder_put_call(b, "cudaStreamSynchronize", CLASS_SYNC_STREAM, (struct call_row){0},
                            budget);
}

int64_t builder_copy(struct builder *b, enum copy_direction direction, enum memory_kind host,
                     int64_t bytes, int64_t run_ns, bool blocks)
{
    bool up = direction == COPY_HOST_TO_DEVICE;
    struct shape_row shape = {
        .kind = OP_MEMCPY,
        .name_id = writer_name(b->writer, up ? "[CUDA memcpy HtoD]" : "[CUDA memcpy DtoH]"),
        .direction = direction,
        .source = up ? host : MEMORY_DEVICE,
        .destination = up ? MEMORY_DEVICE : host};
    int64_t submitted_ns = b->thread->now_ns + SUBMIT_NS;
    int64_t op_id = builder_put_op(b, shape, writer_last_id(b->writer, TABLE_CALL) + 1,
                                   submitted_ns + BUILDER_LATENCY_NS, run_ns, bytes);
    struct budget_row budget = {.part_ns[CAUSE_SELF] = SUBMIT_NS};
    if (blocks) {
        budget.part_ns[CAUSE_GPU_WAIT] = b->thread->stream_end_ns - submitted_ns;
        budget.op_id = op_id;
        budget.own_op_ns = run_ns + BUILDER_LATENCY_NS;
    }
    return builder_put_call(b, blocks ? "cudaMemcpy" : "cudaMemcpyAsync",
                            blocks ? CLASS_COPY : CLASS_COPY_ASYNC,
                            (struct call_row){.bytes = bytes}, budget);
}

int64_t builder_malloc(struct builder *b, int64_t address, int64_t bytes, int64_t duration_ns)
{
    return builder_put_call(b, "cudaMalloc", CLASS_ALLOC_DEVICE,
                            (struct call_row){.bytes = bytes, .handle = address},
                            (struct budget_row){.part_ns[CAUSE_KERNEL_DRIVER] = duration_ns});
}

int64_t builder_free(struct builder *b, int64_t address, int64_t duration_ns)
{
    struct budget_row budget = wait_for_stream(b);
    budget.part_ns[CAUSE_KERNEL_DRIVER] = duration_ns;
    return builder_put_call(b, "cudaFree", CLASS_FREE_DEVICE, (struct call_row){.handle = address},
                            budget);
}
