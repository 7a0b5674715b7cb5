/* A trace opened for reading: read-only, as one unchanging snapshot, and not trusted.
 *
 * The dictionaries are in memory, indexed by id. Item 0 of each is a row of zeros, as is a vacant
 * one; name 0 is "", and every id in them and in a cursor's rows is checked, so
 * `trace->apis.items[call.api_id]` is always safe. Events are read through store/cursor.h. A
 * trace of an older schema looks like one of today's: see store/schema.h. */
#ifndef CUWHY_STORE_TRACE_H
#define CUWHY_STORE_TRACE_H

#include <sqlite3.h>

#include "base/error.h"
#include "base/vec.h"
#include "store/rows.h"
#include "store/validate.h"

/* What --from, --to, --pid, --device and --window select. */
struct trace_filter {
    int64_t from_ns, to_ns;
    int64_t pid, device; /* -1: all */
    int64_t window;      /* 0, or the number of the one that the times are set to */
};
#define TRACE_FILTER_ALL ((struct trace_filter){0, INT64_MAX, -1, -1, 0})
#define LAST_WINDOW (-1)

struct time_range {
    int64_t from_ns, to_ns;
};

enum trace_state {
    TRACE_RECORDING,
    TRACE_ABANDONED,
    TRACE_COMPLETE,
};

struct fact {
    int64_t process_id, device; /* 0 and -1 where it is of none */
    char *key, *value;
};

struct fact_list {
    struct fact *items;
    size_t count, capacity;
};

#define LOSS_OF_GPU_RECORDS "launches with no GPU record"

struct loss {
    int64_t process_id;
    char *what;
    int64_t count;
};

struct trace {
    char *path;
    sqlite3 *db; /* its tables are those of `schema_version` */
    int schema_version;
    struct {
        int64_t bytes; /* 0 if the file may still change */
        uint64_t device, inode;
    } sealed_file;
    enum trace_state state;
    bool lacks_wal; /* it is an older part of an unfinished trace; the last of `losses` says so */
    int64_t end_ns;
    int64_t wall_clock_ns;       /* of time 0, since the epoch */
    struct time_range dropped;   /* the middle of a run that outgrew its trace, or zeros */
    struct trace_filter filter;  /* cursors take it when they open; callers may change it */
    const struct splice *splice; /* NULL, or the clock of its times: store/splice.h */
    const struct segment_index *segment_index; /* or NULL */
    VEC(struct capture_window_row) windows;    /* by process and start */

    VEC(char *) names;
    /* `processes`, `threads` and the other dictionaries of tables.def. */
#define IN_MEMORY(NAME, row, field) VEC(struct row##_row) field; // NOLINT(*-macro-parentheses)
#include "store/each_table.h"
    struct id_limits id_limits;
    struct fact_list meta, facts; /* these and the losses have no item 0 of zeros */
    VEC(struct loss) losses;
};

struct trace *trace_open(const char *path, struct error *error);
/* For a process that has the file open in SQLite already, and so may not inspect it again. Takes
 * what the file holds, however little. */
struct trace_file;
struct trace *trace_open_inspected(const char *path, const struct trace_file *file,
                                   struct error *error);
/* Takes over the connection that writer_create_scratch() gave. */
struct trace *trace_open_scratch(sqlite3 *reader, struct error *error);
void trace_close(struct trace *trace);
/* Another connection to a sealed file, for one pass by another thread. NULL if it cannot be had. */
sqlite3 *trace_connect_again(const struct trace *trace);

/* What was dropped would read as time in which nothing happened, so a trace is read on one side of
 * it: the later one, unless the filter ends before that. This is that side; all time, if nothing
 * was dropped. */
struct time_range trace_part(const struct trace *trace);
/* Sets the filter, narrowed to one part. A trace opens with all of its later part selected. */
bool trace_select(struct trace *trace, const struct trace_filter *filter, struct error *error);

/* NULL where there is none. docs/schema.md lists the keys. */
const char *trace_meta(const struct trace *trace, const char *key);
/* The same as a time, which is never negative; 0 where there is none. */
int64_t trace_meta_ns(const struct trace *trace, const char *key);
/* -1 for `process_id` or `device` takes the first fact with that key. */
const char *trace_fact(const struct trace *trace, int64_t process_id, int64_t device,
                       const char *key);

/* Whatever the filter, and from the ids at the table's ends, so at least the true number; 0 if it
 * cannot be read. */
int64_t trace_count_rows(const struct trace *trace, enum table table);

/* The items of a table that is in memory; `id_limits` has their number. */
const void *trace_rows(const struct trace *trace, enum table table);

/* These leave out what was only sampled. */
size_t trace_count_traced_processes(const struct trace *trace);
size_t trace_count_traced_threads(const struct trace *trace);

/* Whether another tool recorded it. */
bool trace_is_imported(const struct trace *trace);

/* Describes the last failure of `trace->db`. Always false. */
bool trace_failed(const struct trace *trace, struct error *error);

static inline const char *trace_name(const struct trace *trace, int64_t name_id)
{
    return trace->names.items[name_id];
}

static inline const char *trace_call_name(const struct trace *trace, const struct call_row *call)
{
    return trace_name(trace, trace->apis.items[call->api_id].name_id);
}

static inline enum api_class trace_call_class(const struct trace *trace,
                                              const struct call_row *call)
{
    return (enum api_class)trace->apis.items[call->api_id].class;
}

/* 0 where the call has no stack. */
static inline int64_t trace_call_site_id(const struct trace *trace, const struct call_row *call)
{
    return trace->stacks.items[call->stack_id].site_id;
}

static inline const char *trace_site_module(const struct trace *trace, const struct site_row *site)
{
    return trace_name(trace, trace->modules.items[site->module_id].path_id);
}

static inline const char *trace_op_name(const struct trace *trace, const struct op_row *op)
{
    return trace_name(trace, trace->shapes.items[op->shape_id].name_id);
}

#endif
