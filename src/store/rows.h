/* The rows of tables.def as structs: `struct call_row` and so on. Each is its id and then its
 * table's columns in order, all int64_t, so that one writer and one cursor serve every table. */
#ifndef CUWHY_STORE_ROWS_H
#define CUWHY_STORE_ROWS_H

#include "base/vocabulary.h"
#include "store/tables.h"

#define TABLE(NAME, row, kind, fields, ...)                                                        \
    struct row##_row {                                                                             \
        int64_t id;                                                                                \
        __VA_ARGS__                                                                                \
    };
#define COLUMN(name, ...) int64_t name;
#define ARRAY(name, ...) int64_t name[sizeof(struct {__VA_ARGS__}) / sizeof(int64_t)];
#include "store/each_table.h"

union any_row {
#define TABLE(NAME, row, ...) struct row##_row row;
#include "store/each_table.h"
};
#define MOST_COLUMNS (int)(sizeof(union any_row) / sizeof(int64_t))

/* How every row of events begins. */
struct event {
    int64_t id, start_ns, duration_ns;
};

#define END_NS(row) ((row)->start_ns + (row)->duration_ns)

/* For an allocation or a free: false if its pointer is null. */
static inline bool call_has_block(const struct call_row *call)
{
    return call->handle || (call->flags & CALL_BLOCK_UNKNOWN);
}

/* In a wait for more threads than FEW_HOLDERS, only a hold of one part in LONG_HOLD_DIVISOR is sure
 * of a row to itself. The others are added up by line. */
#define FEW_HOLDERS 8
#define LONG_HOLD_DIVISOR 8

/* Such a row has the right length but no true place. Its call is the one that held longest. */
static inline bool wait_is_sum_of_line(const struct wait_row *wait)
{
    return wait->holder_call_id && !wait->holder_thread_id;
}

/* The budget of a call that has no row in `budget`. */
struct budget_row budget_by_default(const struct call_row *call);

/* Adds `counted_ns` of a gap to the sums, in the gap's own proportions. */
void gap_add_by_cause(const struct gap_row *gap, int64_t counted_ns, int64_t sums_ns[CAUSE_COUNT]);

#endif
