#include "collect/trim.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/vec.h"
#include "collect/trim.sql.h"
#include "store/query.h"

struct segment {
    int64_t kind, block;
};

static int delete_block(sqlite3 *db, enum table table, int64_t block)
{
    char sql[128];
    snprintf(sql, sizeof sql, "DELETE FROM %s WHERE id >= %" PRId64 " AND id < %" PRId64,
             table_info[table].name, block << SEGMENT_SHIFT, (block + 1) << SEGMENT_SHIFT);
    return sqlite3_exec(db, sql, NULL, NULL, NULL);
}

static int delete_segment(sqlite3 *db, sqlite3_stmt **forget, const struct segment *segment)
{
    int status = delete_block(db, segment->kind, segment->block);
    if (status == SQLITE_OK && (segment->kind == TABLE_CALL || segment->kind == TABLE_OP))
        status = delete_block(db, segment->kind == TABLE_CALL ? TABLE_BUDGET : TABLE_GAP,
                              segment->block);
    return status == SQLITE_OK
               ? query_run(db, forget, sql_forget_segment, "ii", segment->kind, segment->block)
               : status;
}

int trim_segments(sqlite3 *db, int64_t before_ns)
{
    sqlite3_stmt *old = NULL, *forget = NULL;
    int status = sqlite3_prepare_v2(db, sql_old_segments, -1, &old, NULL);
    if (status != SQLITE_OK)
        return status;
    VEC(struct segment) segments = {0};
    sqlite3_bind_int64(old, 1, before_ns);
    while (sqlite3_step(old) == SQLITE_ROW)
        VEC_PUSH(&segments,
                 (struct segment){sqlite3_column_int64(old, 0), sqlite3_column_int64(old, 1)});
    status = sqlite3_finalize(old);
    VEC_EACH (segment, &segments)
        if (status == SQLITE_OK && (uint64_t)segment->kind < EVENT_TABLES)
            status = delete_segment(db, &forget, segment);
    sqlite3_finalize(forget);
    VEC_FREE(&segments);
    return status;
}

int trim_exactly(sqlite3 *db, int64_t before_ns)
{
    int status = SQLITE_OK;
    for (const char *sql = sql_cut; status == SQLITE_OK && *sql;) {
        sqlite3_stmt *statement = NULL;
        status = sqlite3_prepare_v2(db, sql, -1, &statement, &sql);
        if (!statement)
            break;
        if (sqlite3_bind_parameter_count(statement))
            sqlite3_bind_int64(statement, 1, before_ns);
        sqlite3_step(statement);
        status = sqlite3_finalize(statement);
    }
    return status;
}

int trim_and_seal_copy(sqlite3 *db, int64_t before_ns)
{
    /* It has no journal, and gets its name only once it is whole. */
    int status = sqlite3_exec(db, "PRAGMA journal_mode = OFF; BEGIN", NULL, NULL, NULL);
    if (status == SQLITE_OK && before_ns > 0)
        status = trim_exactly(db, before_ns);
    return status == SQLITE_OK ? sqlite3_exec(db, sql_seal_snapshot, NULL, NULL, NULL) : status;
}
