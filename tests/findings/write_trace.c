/* Writes the trace of a model program, for the tests of whole commands and for bench/scale. */
#include <stdio.h>

#include "findings/programs.h"

#define TOUR_STEPS 10

static void add_rarities(struct builder *b)
{
    builder_put_call(b, "cudaMalloc", CLASS_ALLOC_DEVICE, (struct call_row){.result = 2},
                     (struct budget_row){.part_ns[CAUSE_SELF] = 1000});
    builder_at(b, "\033[31mevil.cu", 5);
    struct compilation_row row = {.start_ns = b->thread->now_ns,
                                  .duration_ns = 50000000,
                                  .process_id = b->process_id,
                                  .module_name_id = writer_name(b->writer, "libfilters.so")};
    row.call_id = builder_call(b, "cudaLaunchKernel", CLASS_LAUNCH, CAUSE_JIT, row.duration_ns);
    writer_put(b->writer, TABLE_COMPILATION, &row);
    writer_loss(b->writer, b->process_id, "GPU records", 3);
}

/* Every program in turn, each in a range of its name, for `rounds` times. */
static struct trace *tour(const char *path, int rounds)
{
    struct builder *b = program_start(path);
    add_rarities(b);
    for (int round = 0; round < rounds; round++)
        for (const struct program *program = programs; program->name; program++) {
            b->threads[1].now_ns = b->end_ns;
            struct annotation_row range = {.start_ns = b->thread->now_ns,
                                           .thread_id = b->thread->id,
                                           .name_id = writer_name(b->writer, program->name),
                                           .finished = true};
            for (int number = 1; number <= TOUR_STEPS; number++)
                program->step(b, number, false);
            builder_use_thread(b, 0);
            range.duration_ns = b->thread->now_ns - range.start_ns;
            writer_put(b->writer, TABLE_ANNOTATION, &range);
        }
    return builder_finish(b);
}

int main(int argc, char **argv)
{
    if (argc < 4 || argc > 5) {
        fputs("usage: write_trace FILE PROGRAM|tour slow|fixed [STEPS]\n", stderr);
        return 2;
    }
    int steps = argc > 4 ? (int)strtol(argv[4], NULL, 10) : PROGRAM_STEPS;
    bool fixed = strcmp(argv[3], "fixed") == 0;
    trace_close(strcmp(argv[2], "tour") == 0
                    ? tour(argv[1], steps)
                    : program_run(program_named(argv[2]), fixed, steps, argv[1]));
    return 0;
}
