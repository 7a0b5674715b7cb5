/* collector_recover(): takes over from a collector that died. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/util.h"
#include "collect/state.h"
#include "spool/folder.h"
#include "store/file.h"

/* The trace names its folder, and a trace may be a stranger's: the folder must be this user's, and
 * name the trace in turn. A copy of the trace has the same id, and must leave the spool alone. */
static bool take_control(struct collector *collector, const struct trace *trace)
{
    struct error ignored;
    struct stat folder, given, recorded;
    const char *trace_id = trace_meta(trace, "trace_id");
    if (!trace_id || lstat(collector->folder, &folder) != 0 || !S_ISDIR(folder.st_mode) ||
        folder.st_uid != geteuid() || (folder.st_mode & 077))
        return false;
    int lock = -1;
    collector->control = spool_control_open(collector->folder, &lock, &ignored);
    if (!collector->control)
        return false;
    collector->control_lock = lock;
    char output[sizeof collector->control->output];
    snprintf(output, sizeof output, "%.*s", (int)sizeof output - 1, collector->control->output);
    bool is_copy = stat(output, &recorded) == 0 && stat(trace->path, &given) == 0 &&
                   (recorded.st_ino != given.st_ino || recorded.st_dev != given.st_dev);
    collector->origin_ns = max_i64(0, collector->control->origin_ns);
    return !is_copy && strncmp(collector->control->trace_id, trace_id,
                               sizeof collector->control->trace_id) == 0;
}

static bool resume(struct collector *collector, struct trace *trace, struct error *error)
{
    collector->db = writer_database(collector->writer);
    collector->ingest = ingest_new(collector->writer);
    if (!checkpoint_restore(collector, trace))
        return FAIL(error, "its record of the collector's progress is damaged");
    if (!ingest_resume(collector->ingest, trace, &collector->saved.ingest, error))
        return false;
    VEC_EACH (each, &collector->sources) {
        struct source *source = *each;
        if (source->saved.has_ended) {
            ingest_end_process(collector->ingest, source->saved.row.id);
        } else if (!source->drain) {
            writer_loss(collector->writer, source->saved.row.id,
                        "processes whose spool could not be read", 1);
            source_end(collector, source, ENDING_CUT_OFF, source->saved.alive_ns);
        }
    }
    return true;
}

static bool catch_up(struct collector *collector, struct error *error)
{
    bool ok = collector_step(collector, error);
    if (ok && collector_close_if_idle(collector))
        return collector_finish(collector, INT64_MAX, error);
    if (ok) {
        stacks_wait(collector, INT64_MAX);
        ok = collector_commit(collector, error);
    }
    collector_abandon(collector);
    return ok;
}

bool collector_recover(const char *path, struct error *error)
{
    struct trace_file file;
    struct error ignored; /* whoever opens the trace next meets the same */
    if (!trace_file_inspect(path, &file, &ignored) || file.sealed || file.has_writer)
        return true;
    struct trace *trace = trace_open(path, &ignored);
    const char *folder = trace ? trace_meta(trace, "spool") : NULL;
    struct collector *collector = collector_new(folder ? folder : "");
    collector->is_recovering = true;
    bool is_ours = folder && trace->state == TRACE_ABANDONED && take_control(collector, trace);
    if (trace)
        trace_close(trace);

    /* Opened again under the lock: another recovery may have moved it on meanwhile. */
    collector->writer = is_ours ? writer_reopen(path, error) : NULL;
    if (!collector->writer) {
        collector_free(collector);
        return !is_ours;
    }
    trace = trace_open(path, error);
    bool resumed = trace && resume(collector, trace, error);
    if (trace)
        trace_close(trace);
    if (resumed)
        return catch_up(collector, error);
    collector_abandon(collector);
    return false;
}
