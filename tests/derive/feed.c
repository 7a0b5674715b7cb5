#include "derive/feed.h"

#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "store/query.h"

static struct error error;

static void require(bool ok)
{
    if (!ok)
        fail_msg("%s", error.message);
}

static void describe(struct feed *feed)
{
    ingest_describe_process(feed->ingest, FEED_PROCESS, feed->evidence & WITH_OPS,
                            feed->evidence & WITH_WAITS);
}

struct feed *feed_open(enum feed_evidence evidence)
{
    static int made;
    const char *folder = getenv("TMPDIR");
    struct feed *feed = xcalloc(1, sizeof *feed);
    feed->evidence = evidence;
    feed->path = xprintf("%s/cuwhy-feed-%d-%d.sqlite", folder ? folder : "/tmp", getpid(), made++);
    feed->writer = writer_create(feed->path, true, &error);
    require(feed->writer);
    feed->ingest = ingest_new(feed->writer);
    writer_put(feed->writer, TABLE_PROCESS, &(struct process_row){.rank = -1});
    describe(feed);
    for (int tid = 1; tid <= FEED_THREADS; tid++)
        ingest_thread(feed->ingest, &(struct thread_row){.process_id = FEED_PROCESS, .tid = tid});
    for (int class = 0; class < CLASS_COUNT; class ++)
        feed->api_ids[class] = ingest_api(feed->ingest, LAYER_RUNTIME, class_names[class], class);
    feed->kernel_id = ingest_shape(
        feed->ingest, &(struct shape_row){.name_id = writer_name(feed->writer, "kernel")});
    return feed;
}

void feed_restart(struct feed *feed)
{
    struct ingest_progress progress = ingest_progress(feed->ingest);
    require(writer_commit(feed->writer, NS_PER_S, &error));
    ingest_free(feed->ingest);
    writer_abandon(feed->writer);

    feed->writer = writer_reopen(feed->path, &error);
    require(feed->writer);
    struct trace *trace = trace_open(feed->path, &error);
    require(trace);
    feed->ingest = ingest_new(feed->writer);
    require(ingest_resume(feed->ingest, trace, &progress, &error));
    trace_close(trace);
    describe(feed);
}

void feed_finish(struct feed *feed)
{
    ingest_finish(feed->ingest);
    ingest_free(feed->ingest);
    require(writer_seal(feed->writer, NS_PER_S, &error));
    feed->trace = trace_open(feed->path, &error);
    require(feed->trace);
    unlink(feed->path);
}

void feed_close(struct feed *feed)
{
    trace_close(feed->trace);
    free(feed->path);
    free(feed);
}

char *feed_ask(const struct feed *feed, const char *sql)
{
    sqlite3_stmt *rows;
    if (sqlite3_prepare_v2(feed->trace->db, sql, -1, &rows, NULL) != SQLITE_OK)
        fail_msg("%s: %s", sql, sqlite3_errmsg(feed->trace->db));
    struct text found = {0};
    for (const char *gap = ""; sqlite3_step(rows) == SQLITE_ROW; gap = " ")
        for (int i = 0; i < sqlite3_column_count(rows); i++)
            text_printf(&found, "%s%s", i ? "|" : gap, query_text(rows, i));
    assert_int_equal(sqlite3_finalize(rows), SQLITE_OK);
    return text_take(&found);
}

void feed_expect(const struct feed *feed, const char *sql, const char *wanted)
{
    char *found = feed_ask(feed, sql);
    if (strcmp(found, wanted) != 0)
        fail_msg("%s\n  gives  %.600s\n  wanted %s", sql, found, wanted);
    free(found);
}

struct call_row feed_row(struct feed *feed, int thread, enum api_class class, int stream,
                         int64_t start_us, int64_t end_us)
{
    bool examined = class_is_sync(class) || end_us - start_us >= 20;
    return (struct call_row){.start_ns = start_us * NS_PER_US,
                             .duration_ns = (end_us - start_us) * NS_PER_US,
                             .thread_id = thread,
                             .api_id = feed->api_ids[class],
                             .queue_id = ingest_queue(feed->ingest, FEED_PROCESS, 0, stream),
                             .flags = examined ? CALL_EXAMINED : 0,
                             .handle = class_is_free(class) ? 0x1000 : 0};
}

int64_t feed_put(struct feed *feed, struct call_row row)
{
    row.correlation = row.id ? row.id : writer_last_id(feed->writer, TABLE_CALL) + 1;
    return ingest_call(feed->ingest, &row);
}

int64_t feed_call(struct feed *feed, int thread, enum api_class class, int stream, int64_t start_us,
                  int64_t end_us)
{
    return feed_put(feed, feed_row(feed, thread, class, stream, start_us, end_us));
}

void feed_op(struct feed *feed, int64_t call_id, int64_t shape_id, int stream, int64_t start_us,
             int64_t end_us)
{
    struct op_row op = {.start_ns = start_us * NS_PER_US,
                        .duration_ns = (end_us - start_us) * NS_PER_US,
                        .queue_id = ingest_queue(feed->ingest, FEED_PROCESS, 0, stream),
                        .shape_id = shape_id};
    ingest_op(feed->ingest, &op, (uint32_t)call_id);
}

int64_t feed_kernel(struct feed *feed, int thread, int stream, int64_t launch_us, int64_t start_us,
                    int64_t end_us)
{
    int64_t id = feed_call(feed, thread, CLASS_LAUNCH, -1, launch_us, launch_us + 5);
    feed_op(feed, id, feed->kernel_id, stream, start_us, end_us);
    return id;
}
