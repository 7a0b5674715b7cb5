/* Makes synthetic traces for tests and benchmarks, at two levels: rows as they are given, and a
 * small model of a program whose threads launch, wait and compute, which works out the times,
 * budgets and gaps. Any failure aborts.
 *
 *     struct builder *b = builder_open(NULL);
 *     builder_at(b, "main.cu", 12);
 *     builder_launch(b, "scale", 3000, 50000);
 *     builder_sync(b, 2000);
 *     struct trace *trace = builder_finish(b);
 */
#ifndef CUWHY_TESTS_UNIT_BUILDER_H
#define CUWHY_TESTS_UNIT_BUILDER_H

#include "base/map.h"
#include "store/trace.h"
#include "store/writer.h"

#define BUILDER_THREADS 8
#define BUILDER_PID 100
/* From the end of a launch to the start of its work on an idle stream, and between queued work. */
#define BUILDER_LATENCY_NS 2000
#define BUILDER_SPACING_NS 1000

struct builder_thread {
    int64_t id, queue_id; /* each thread has a stream of its own */
    int64_t now_ns;       /* where its next call starts */
    int64_t last_op_id, stream_end_ns;
};

/* One process, with GPU 0. Tests may change the fields, and add any row through `writer`. */
struct builder {
    struct writer *writer;
    char *path;
    bool temporary;
    int64_t process_id;
    struct builder_thread threads[BUILDER_THREADS];
    struct builder_thread *thread; /* the one that acts */
    int64_t stack_id;              /* of the calls to come */
    int64_t gpu_end_ns, end_ns;
    struct map stack_ids;
};

/* NULL: a temporary file, which is gone once the trace is closed. */
struct builder *builder_open(const char *path);
/* Seals the trace, frees the builder, and opens the trace for reading. */
struct trace *builder_finish(struct builder *b);

/* Thread 0 acts at first. Its tid is BUILDER_PID + index. */
void builder_use_thread(struct builder *b, int index);
/* The calls to come are made from this line of the user's; NULL: they have no stack. */
void builder_at(struct builder *b, const char *file, int line);
/* The same, by way of `function` in the library `module`. */
void builder_through(struct builder *b, const char *module, const char *function, const char *file,
                     int line);

/* Writes a call at the thread's time, and moves that on. `call` may give bytes, a handle and
 * flags. Its duration is the sum of the budget's parts. Returns its id. */
int64_t builder_put_call(struct builder *b, const char *name, enum api_class class,
                         struct call_row call, struct budget_row budget);
/* A call that is all one cause. */
int64_t builder_call(struct builder *b, const char *name, enum api_class class, enum cause cause,
                     int64_t duration_ns);
/* Queues work on the thread's stream, to start no earlier than `ready_ns`. Returns its id. */
int64_t builder_put_op(struct builder *b, struct shape_row shape, int64_t call_id, int64_t ready_ns,
                       int64_t duration_ns, int64_t bytes);
/* A span of the thread that acts. */
void builder_span(struct builder *b, enum span_kind kind, int64_t call_id, int64_t start_ns,
                  int64_t duration_ns);

/* The program's own code runs. */
void builder_compute(struct builder *b, int64_t duration_ns);
/* These return the call's id. */
int64_t builder_launch(struct builder *b, const char *kernel, int64_t call_ns, int64_t run_ns);
int64_t builder_sync(struct builder *b, int64_t wakeup_ns);
/* A copy between the device and `host` memory. One that `blocks` returns when it has ended. */
int64_t builder_copy(struct builder *b, enum copy_direction direction, enum memory_kind host,
                     int64_t bytes, int64_t run_ns, bool blocks);
int64_t builder_malloc(struct builder *b, int64_t address, int64_t bytes, int64_t duration_ns);
/* Waits for the thread's stream, and then takes `duration_ns`. */
int64_t builder_free(struct builder *b, int64_t address, int64_t duration_ns);

#endif
