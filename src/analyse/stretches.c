#include "analyse/stretches.h"

#include "base/util.h"

#define MOST_STRETCHES (1 << 19)

static int by_owner_and_start(const void *left, const void *right)
{
    const struct stretch *a = left, *b = right;
    return a->owner != b->owner ? COMPARE(a->owner, b->owner) : COMPARE(a->start_ns, b->start_ns);
}

static void absorb(struct stretch *into, const struct stretch *next)
{
    into->end_ns = max_i64(into->end_ns, next->end_ns);
    into->covered_ns = min_i64(into->covered_ns + next->covered_ns, into->end_ns - into->start_ns);
    into->amount_ns = min_i64(into->amount_ns + next->amount_ns, into->covered_ns);
}

static void merge(struct stretches *set, bool halve)
{
    VEC_SORT(&set->list, by_owner_and_start);
    size_t kept = 0;
    for (size_t i = 0; i < set->list.count; i++) {
        const struct stretch *next = &set->list.items[i];
        struct stretch *last = kept ? &set->list.items[kept - 1] : NULL;
        if (last && last->owner == next->owner &&
            (next->start_ns < last->end_ns || (halve && i % 2)))
            absorb(last, next);
        else
            set->list.items[kept++] = *next;
    }
    set->list.count = kept;
}

void stretches_add(struct stretches *set, int64_t owner, int64_t start_ns, int64_t duration_ns,
                   int64_t amount_ns)
{
    if (duration_ns <= 0 || amount_ns <= 0)
        return;
    if (set->list.count >= MOST_STRETCHES && set->list.count == set->list.capacity) {
        merge(set, true);
        set->merged = true;
    }
    VEC_PUSH(&set->list, (struct stretch){owner, start_ns, start_ns + duration_ns,
                                          min_i64(amount_ns, duration_ns), duration_ns});
}

void stretches_finish(struct stretches *set)
{
    merge(set, false);
}

void stretches_free(struct stretches *set)
{
    VEC_FREE(&set->list);
}

static size_t first_ending_after(const struct stretches *set, int64_t owner, int64_t time_ns)
{
    size_t low = 0, high = set->list.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct stretch *stretch = &set->list.items[middle];
        if (stretch->owner < owner || (stretch->owner == owner && stretch->end_ns <= time_ns))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int64_t sum(const struct stretches *set, int64_t owner, int64_t from_ns, int64_t to_ns,
                   bool own)
{
    int64_t total_ns = 0;
    for (size_t i = first_ending_after(set, owner, from_ns); i < set->list.count; i++) {
        const struct stretch *stretch = &set->list.items[i];
        if (stretch->owner != owner || stretch->start_ns >= to_ns)
            break;
        int64_t shared_ns = overlap_i64(stretch->start_ns, stretch->end_ns, from_ns, to_ns);
        int64_t whole_ns = own ? stretch->covered_ns : stretch->end_ns - stretch->start_ns;
        total_ns += scaled(stretch->amount_ns, min_i64(shared_ns, whole_ns), whole_ns);
    }
    return total_ns;
}

int64_t stretches_amount(const struct stretches *set, int64_t owner, int64_t from_ns, int64_t to_ns)
{
    return sum(set, owner, from_ns, to_ns, false);
}

int64_t stretches_amount_of_own(const struct stretches *set, int64_t owner, int64_t from_ns,
                                int64_t to_ns)
{
    return sum(set, owner, from_ns, to_ns, true);
}

int64_t stretches_total(struct stretches *set)
{
    stretches_finish(set);
    int64_t total_ns = stretches_amount(set, 0, 0, INT64_MAX);
    stretches_free(set);
    return total_ns;
}
