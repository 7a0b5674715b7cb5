/* Feeds events to src/derive as a collector would, and asks the trace what it concluded. There is
 * one process, whose threads have the ids and tids 1 to FEED_THREADS. A call's correlation id is
 * its id, and its name is its class. */
#ifndef CUWHY_TESTS_DERIVE_FEED_H
#define CUWHY_TESTS_DERIVE_FEED_H

#include "unit/test.h"

#include "base/clock.h"
#include "base/util.h"
#include "derive/ingest.h"

#define FEED_PROCESS 1
#define FEED_THREADS 4

enum feed_evidence {
    WITH_OPS = 1 << 0,
    WITH_WAITS = 1 << 1,
    WITH_ALL = WITH_OPS | WITH_WAITS,
};

struct feed {
    char *path;
    enum feed_evidence evidence;
    struct writer *writer;
    struct ingest *ingest;
    struct trace *trace; /* after feed_finish() */
    int64_t api_ids[CLASS_COUNT];
    int64_t kernel_id; /* a shape */
};

struct feed *feed_open(enum feed_evidence evidence);
/* Commits, and goes on as the collector does that takes over from a dead one. */
void feed_restart(struct feed *feed);
void feed_finish(struct feed *feed);
void feed_close(struct feed *feed);

/* Every row, with '|' between columns and ' ' between rows. The caller frees it. */
char *feed_ask(const struct feed *feed, const char *sql);
void feed_expect(const struct feed *feed, const char *sql, const char *wanted);

/* The rest take microseconds. `stream` is -1 for the device as a whole. */
struct call_row feed_row(struct feed *feed, int thread, enum api_class class, int stream,
                         int64_t start_us, int64_t end_us);
int64_t feed_put(struct feed *feed, struct call_row row);
int64_t feed_call(struct feed *feed, int thread, enum api_class class, int stream, int64_t start_us,
                  int64_t end_us);
void feed_op(struct feed *feed, int64_t call_id, int64_t shape_id, int stream, int64_t start_us,
             int64_t end_us);
/* A launch that takes 5 us, and its kernel. Returns the call's id. */
int64_t feed_kernel(struct feed *feed, int thread, int stream, int64_t launch_us, int64_t start_us,
                    int64_t end_us);

#endif
