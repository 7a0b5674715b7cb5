/* libcuwhy-pool against a simple model, on seeded random programs, from one thread and from many.
 *
 * Each block's life is mirrored by work in its streams: the first piece claims the block by writing
 * a pattern, the last checks the pattern and wipes it. A block that changes hands too early shows
 * as a claim on memory that is not wiped. */
#include <pthread.h>
#include <stdatomic.h>

#include "base/util.h"
#include "pool/support.h"

enum {
    STREAMS = 4, /* of each thread; the even ones are registered */
    HOST = STREAMS,
    MAX_LIVE = 48,
    THREADS = 8,
    UNIT = CUWHY_POOL_ALIGNMENT,
};

struct held {
    char *address;
    size_t bytes;
    uint64_t pattern;
    int user; /* a stream, or HOST */
};

struct actor {
    struct cuwhy_pool *pool;
    CUcontext context;
    uint64_t seed;
    int steps;
    bool alone; /* so the pool's figures are its own */
    size_t limit_bytes;
    CUstream handles[STREAMS];
    struct cuwhy_pool_stream *streams[STREAMS];
    CUevent event;
    struct held live[MAX_LIVE];
    int live_count;
    uint64_t allocations;
};

/* cmocka's assertions are for the main thread only. */
static atomic_int failures;
#define REQUIRE(condition) ((condition) ? (void)0 : failed(#condition, __LINE__))

static void failed(const char *condition, int line)
{
    if (failures++ < 10)
        print_error("line %d: not true: %s\n", line, condition);
}

static void replace_pattern(const struct held *block, uint64_t old, uint64_t new)
{
    for (size_t offset = 0; offset < block->bytes; offset += UNIT) {
        uint64_t *word = (uint64_t *)(block->address + offset);
        REQUIRE(*word == old);
        *word = new;
    }
}

static void claim(void *block)
{
    replace_pattern(block, 0, ((struct held *)block)->pattern);
    free(block);
}

static void wipe(void *block)
{
    replace_pattern(block, ((struct held *)block)->pattern, 0);
    free(block);
}

static void as_user(struct actor *actor, const struct held *block, CUhostFn work)
{
    struct held *copy = malloc(sizeof *copy);
    *copy = *block;
    if (block->user == HOST)
        work(copy);
    else
        REQUIRE(!cuLaunchHostFunc(actor->handles[block->user], work, copy));
}

static size_t live_bytes(const struct actor *actor)
{
    size_t bytes = 0;
    for (int i = 0; i < actor->live_count; i++)
        bytes += (actor->live[i].bytes + UNIT - 1) / UNIT * UNIT;
    return bytes;
}

static enum cuwhy_pool_status call_alloc(struct actor *actor, struct held *block)
{
    void **address = (void **)&block->address;
    if (block->user == HOST)
        return cuwhy_pool_alloc_idle(actor->pool, block->bytes, address);
    if (actor->streams[block->user])
        return cuwhy_pool_alloc(actor->streams[block->user], block->bytes, address);
    return cuwhy_pool_alloc_async(actor->pool, actor->handles[block->user], block->bytes, address);
}

static enum cuwhy_pool_status call_free(struct actor *actor, const struct held *block)
{
    if (block->user == HOST)
        return cuwhy_pool_free_idle(actor->pool, block->address);
    if (actor->streams[block->user])
        return cuwhy_pool_free(actor->streams[block->user], block->address);
    return cuwhy_pool_free_async(actor->pool, actor->handles[block->user], block->address);
}

static void allocate(struct actor *actor)
{
    size_t scale = (size_t)1 << (6 + test_random(&actor->seed, 15));
    bool common_size = test_random(&actor->seed, 2);
    struct held block = {
        .bytes = common_size ? scale : 1 + (size_t)test_random(&actor->seed, (int64_t)scale),
        .pattern = hash_mix(1, actor->seed) | 1,
        .user = (int)test_random(&actor->seed, STREAMS + 1),
    };
    enum cuwhy_pool_status status = call_alloc(actor, &block);
    if (status) {
        REQUIRE(status == CUWHY_POOL_OUT_OF_MEMORY && actor->limit_bytes && !block.address);
        REQUIRE(!actor->alone || actor->live_count > 0);
        return;
    }
    REQUIRE((uintptr_t)block.address % UNIT == 0);
    for (const struct held *other = actor->live; other < actor->live + actor->live_count; other++)
        REQUIRE(other->address + other->bytes <= block.address ||
                block.address + block.bytes <= other->address);
    as_user(actor, &block, claim);
    actor->live[actor->live_count++] = block;
    actor->allocations++;
}

/* As a program must, before another stream or the host uses a block. */
static void hand_over(struct actor *actor, struct held *block, int user)
{
    if (block->user != HOST && block->user != user) {
        REQUIRE(!cuEventRecord(actor->event, actor->handles[block->user]));
        REQUIRE(!(user == HOST ? cuEventSynchronize(actor->event)
                               : cuStreamWaitEvent(actor->handles[user], actor->event, 0)));
    }
    block->user = user;
}

static void release(struct actor *actor)
{
    int index = (int)test_random(&actor->seed, actor->live_count);
    struct held block = actor->live[index];
    actor->live[index] = actor->live[--actor->live_count];
    if (!test_random(&actor->seed, 4))
        hand_over(actor, &block, (int)test_random(&actor->seed, STREAMS + 1));
    as_user(actor, &block, wipe);
    REQUIRE(!call_free(actor, &block));
    if (actor->alone && !test_random(&actor->seed, 8))
        REQUIRE(call_free(actor, &block) == CUWHY_POOL_NOT_ALLOCATED);
}

static void open_stream(struct actor *actor, int index)
{
    REQUIRE(!cuStreamCreate(&actor->handles[index], CU_STREAM_NON_BLOCKING));
    if (index % 2 == 0)
        REQUIRE(!cuwhy_pool_register(actor->pool, actor->handles[index], &actor->streams[index]));
}

static void close_stream(struct actor *actor, int index)
{
    for (int i = 0; i < actor->live_count; i++)
        if (actor->live[i].user == index)
            hand_over(actor, &actor->live[i], (index + 1) % STREAMS);
    if (actor->streams[index])
        REQUIRE(!cuwhy_pool_unregister(actor->streams[index]));
    REQUIRE(!cuStreamDestroy(actor->handles[index]));
}

static void check_figures(const struct actor *actor)
{
    struct cuwhy_pool_stats stats = {.struct_size = sizeof stats};
    REQUIRE(!cuwhy_pool_get_stats(actor->pool, &stats));
    REQUIRE(!actor->limit_bytes || stats.peak_reserved_bytes <= actor->limit_bytes);
    REQUIRE(totals().live_bytes <= totals().peak_reserved_bytes);
    if (!actor->alone)
        return;
    REQUIRE(stats.live_bytes == live_bytes(actor));
    REQUIRE(stats.hits + stats.misses == actor->allocations);
    REQUIRE(stats.reserved_bytes == fake_counts().allocated_bytes);
}

static void step(struct actor *actor)
{
    int64_t choice = test_random(&actor->seed, 400);
    int stream = (int)test_random(&actor->seed, STREAMS);
    if (choice == 0) {
        REQUIRE(!cuwhy_pool_trim(actor->pool, (size_t)test_random(&actor->seed, 8) * MIB));
    } else if (choice < 16) {
        close_stream(actor, stream);
        open_stream(actor, stream);
    } else if (choice < 48) {
        fake_run(actor->handles[stream], (unsigned)test_random(&actor->seed, 40));
    } else if (test_random(&actor->seed, MAX_LIVE) >= actor->live_count) {
        allocate(actor);
    } else {
        release(actor);
    }
    check_figures(actor);
}

static void *act(void *argument)
{
    struct actor *actor = argument;
    REQUIRE(!cuCtxSetCurrent(actor->context) && !cuEventCreate(&actor->event, 0));
    for (int i = 0; i < STREAMS; i++)
        open_stream(actor, i);
    for (int i = 0; i < actor->steps && !failures; i++)
        step(actor);
    while (actor->live_count)
        release(actor);
    for (int i = 0; i < STREAMS; i++)
        close_stream(actor, i);
    return NULL;
}

static void play(uint64_t seed, int threads, int steps)
{
    static const size_t slacks[] = {1, 3 * MIB, 0};
    struct cuwhy_pool_options options = {
        .context = use_device(0),
        .memory = (enum cuwhy_pool_memory)(seed / 6 % 3),
        .slack_bytes = slacks[seed % COUNT_OF(slacks)],
        .limit_bytes = seed % 2 ? 5 * MIB * (size_t)threads : 0,
    };
    fake_configure((struct fake_settings){.misalign = seed % 5 == 0});
    struct cuwhy_pool *pool = new_pool(options);
    struct actor actors[THREADS];
    pthread_t ids[THREADS];
    for (int i = 0; i < threads; i++) {
        actors[i] = (struct actor){.pool = pool,
                                   .context = options.context,
                                   .seed = (seed * THREADS + (uint64_t)i) << 32,
                                   .steps = steps,
                                   .alone = threads == 1,
                                   .limit_bytes = options.limit_bytes};
        OK(pthread_create(&ids[i], NULL, act, &actors[i]));
    }
    for (int i = 0; i < threads; i++)
        pthread_join(ids[i], NULL);
    /* With nothing live, every slab must merge into one piece again. */
    OK(cuwhy_pool_trim(pool, 0));
    assert_int_equal(fake_counts().allocated_bytes, 0);
    cuwhy_pool_destroy(pool);
    assert_int_equal(fake_counts().failed_frees, 0);
    if (failures)
        fail_msg("with seed %d", (int)seed);
    OK(cuDevicePrimaryCtxReset(0));
}

TEST(one_thread_agrees_with_the_model)
{
    for (uint64_t seed = 0; seed < 36; seed++)
        play(seed, 1, 4000);
}

TEST(many_threads_never_reuse_early)
{
    for (uint64_t seed = 0; seed < 6; seed++)
        play(seed, THREADS, 3000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_thread_agrees_with_the_model),
        cmocka_unit_test(many_threads_never_reuse_early),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
