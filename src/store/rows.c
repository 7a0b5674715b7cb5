#include "store/rows.h"

#include "base/intervals.h"
#include "base/util.h"

_Static_assert(sizeof((struct budget_row){0}.part_ns) == BUDGET_CAUSES * sizeof(int64_t),
               "a budget has a column for each cause");

struct budget_row budget_by_default(const struct call_row *call)
{
    struct budget_row budget = {.id = call->id};
    bool unknown = call->flags & (CALL_UNFINISHED | CALL_EXAMINED | CALL_UNWATCHED);
    budget.part_ns[CAUSE_TRACER] = call->tracer_head_ns + call->tracer_tail_ns;
    budget.part_ns[unknown ? CAUSE_UNKNOWN : CAUSE_SELF] =
        call->duration_ns - budget.part_ns[CAUSE_TRACER];
    return budget;
}

void gap_add_by_cause(const struct gap_row *gap, int64_t counted_ns, int64_t sums_ns[CAUSE_COUNT])
{
    int64_t host_ns = gap->host_ns, other_ns = gap->other_ns;
    if (counted_ns != gap->duration_ns) {
        host_ns = scaled(host_ns, counted_ns, gap->duration_ns);
        other_ns = scaled(other_ns, counted_ns, gap->duration_ns);
    }
    host_ns = min_i64(host_ns, counted_ns);
    other_ns = min_i64(other_ns, counted_ns - host_ns);
    sums_ns[CAUSE_HOST] += host_ns;
    sums_ns[CAUSE_SELF] += other_ns;
    sums_ns[gap->cause == CAUSE_HOST ? CAUSE_LAUNCH : gap->cause] +=
        counted_ns - host_ns - other_ns;
}
