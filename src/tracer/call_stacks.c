#include "tracer/call_stacks.h"

#include "base/cancel.h"
#include "base/hash.h"
#include "base/util.h"
#include "tracer/loader_guard.h"
#include "tracer/thread.h"
#include "tracer/tracer.h"

#define MEAN_SAMPLE_PERIOD 64
#define SLOW_CALL_NS (100 * NS_PER_US)
#define SLOW_SYNC_NS NS_PER_MS
#define LONG_GAP_NS NS_PER_MS
/* Slow and contended calls may spend 1/25 of a thread's time on stacks, and this much at once. */
#define SHARE 25
#define BURST_NS (4 * NS_PER_MS)
/* Mere samples get far less: under a framework, with cold caches, one costs 10 us or more. */
#define SAMPLE_SHARE 1000
#define SAMPLE_BURST_NS NS_PER_MS
/* A stack that is new reads unwind tables, which takes 200 us under a framework. Slow calls are
 * forgiven that, as theirs soon repeat; samples keep finding new ones. Any may lose the CPU. */
#define MOST_CHARGE_NS (20 * NS_PER_US)
#define MOST_SAMPLE_CHARGE_NS (200 * NS_PER_US)

#define RECORDED_SIZE 16384
#define RECORDED_WAYS 4

/* Hashes of stacks that are in the spool. One that is pushed out is merely sent again. */
static _Atomic uint64_t recorded[RECORDED_SIZE];

static bool always_has_stack(const struct api *api)
{
    return api->class >= CLASS_ALLOC_DEVICE && !(api->traits & TRAIT_FREQUENT);
}

/* At random intervals, so that the samples do not fall in step with a loop. */
static bool is_sampled(struct call_stacks *stacks, int64_t now_ns)
{
    if (stacks->until_sample--)
        return false;
    stacks->until_sample = hash_mix(0, ++stacks->random) % (2 * MEAN_SAMPLE_PERIOD - 1);
    stacks->is_sampling = stacks->sampled_until_ns <= now_ns + SAMPLE_BURST_NS * SAMPLE_SHARE;
    return stacks->is_sampling;
}

static bool is_new_site(struct call_stacks *stacks, uint64_t site_hint)
{
    uint16_t *pair = &stacks->sites_seen[site_hint % SITE_FILTER_SIZE & ~1U];
    uint16_t tag = site_hint >> 48 | 1;
    if (pair[0] == tag || pair[1] == tag)
        return false;
    pair[1] = pair[0];
    pair[0] = tag;
    return true;
}

static bool has_share_left(const struct thread *thread, int64_t now_ns)
{
    return thread->stacks.spent_until_ns <= now_ns + BURST_NS * SHARE;
}

bool call_stacks_wanted_at_entry(struct thread *thread, uint64_t site_hint, int64_t gap_ns)
{
    if (tracer.options.stacks != STACKS_DEFAULT)
        return tracer.options.stacks == STACKS_ALL;
    if (always_has_stack(&api_table[thread->call.api]))
        return true;
    return !tracer.options.light &&
           (is_sampled(&thread->stacks, thread->call.start_ns) || gap_ns >= LONG_GAP_NS ||
            (is_new_site(&thread->stacks, site_hint) &&
             has_share_left(thread, thread->call.start_ns)));
}

bool call_stacks_wanted_at_exit(struct thread *thread)
{
    const struct call_record *call = &thread->call;
    int64_t slow_ns = class_is_sync(api_table[call->api].class) ? SLOW_SYNC_NS : SLOW_CALL_NS;
    return (thread->contended || call->end_ns - call->start_ns >= slow_ns) &&
           tracer.options.stacks == STACKS_DEFAULT &&
           (has_share_left(thread, call->end_ns) || call->end_ns - call->start_ns >= SLOW_SYNC_NS);
}

void call_stacks_charge(struct thread *thread, int64_t now_ns, int64_t cost_ns)
{
    struct call_stacks *stacks = &thread->stacks;
    int64_t *until_ns = stacks->is_sampling ? &stacks->sampled_until_ns : &stacks->spent_until_ns;
    *until_ns = max_i64(*until_ns, now_ns) +
                (stacks->is_sampling ? min_i64(cost_ns, MOST_SAMPLE_CHARGE_NS) * SAMPLE_SHARE
                                     : min_i64(cost_ns, MOST_CHARGE_NS) * SHARE);
    stacks->is_sampling = false;
}

static bool define_stack(struct thread *thread, uint64_t hash)
{
    struct stack_definition *record =
        lane_reserve(&thread->calls, sizeof *record + STACK_RECORD_MAX / 4);
    size_t size = 0;
    for (int attempt = 0; record && !size; attempt++) {
        size_t room = thread->calls.room - sizeof *record;
        size = stack_encode(&thread->stacks.scratch, record + 1, room);
        /* One that nearly filled what was left of the chunk may have been cut to fit. */
        if (attempt == 0 && room < STACK_RECORD_MAX && size > room / 2) {
            record = lane_reserve(&thread->calls, sizeof *record + STACK_RECORD_MAX);
            size = 0;
        } else if (!size) {
            record = NULL;
        }
    }
    if (!record) {
        spool_count_loss(&tracer.spool, LOSS_OTHER_RECORDS, 1);
        return false;
    }
    record->payload_size = size;
    record->stack = hash;
    lane_commit(&thread->calls, RECORD_STACK, sizeof *record + size);
    return true;
}

static void capture(struct thread *thread)
{
    uint64_t hash = stack_capture(&thread->stacks.scratch);
    _Atomic uint64_t *ways = &recorded[hash % RECORDED_SIZE / RECORDED_WAYS * RECORDED_WAYS];
    size_t victim = (hash >> 32) % RECORDED_WAYS;
    thread->call.stack = hash;
    for (size_t i = 0; i < RECORDED_WAYS; i++) {
        uint64_t seen = atomic_load_explicit(&ways[i], memory_order_relaxed);
        if (seen == hash)
            return;
        if (!seen)
            victim = i;
    }
    if (define_stack(thread, hash))
        atomic_store_explicit(&ways[victim], hash, memory_order_relaxed);
    else
        thread->call.stack = 0;
}

void call_stacks_capture(struct thread *thread)
{
    WITHOUT_CANCELLATION;
    if (!loader_guard_enter())
        return;
    capture(thread);
    loader_guard_leave();
}

void call_stacks_forget(void)
{
    for (size_t i = 0; i < RECORDED_SIZE; i++)
        if (atomic_load_explicit(&recorded[i], memory_order_relaxed))
            atomic_store_explicit(&recorded[i], 0, memory_order_relaxed);
}
