/* Takes the oldest events out of a trace. Each function returns an SQLite status. */
#ifndef CUWHY_COLLECT_TRIM_H
#define CUWHY_COLLECT_TRIM_H

#include <sqlite3.h>
#include <stdint.h>

/* Quick: whole segments that ended before the time. */
int trim_segments(sqlite3 *db, int64_t before_ns);
/* Exact, in a time that grows with what is kept. */
int trim_exactly(sqlite3 *db, int64_t before_ns);
/* Cuts a copy of a live trace, and makes it a complete trace of its own. */
int trim_and_seal_copy(sqlite3 *db, int64_t before_ns);

#endif
