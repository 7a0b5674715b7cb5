// Times an allocate and free pair in several allocators and patterns. Prints a line for each:
// pattern, threads, allocator, and the median nanoseconds that a pair takes its thread.
#include <algorithm>
#include <atomic>
#include <random>
#include <thread>
#include <vector>

#include <cub/util_allocator.cuh>

#include "pool.cuh"

constexpr size_t FRAME_BYTES = 1920 * 1208 * 4;
constexpr int STREAMS = 4;
constexpr int ROUNDS = 7;
// Far more than any pattern needs: an allocator that failed to reuse must not fill the GPU.
constexpr size_t LIMIT_BYTES = size_t(8) << 30;

static cuwhy_pool *pool;

// One thread's streams. The allocators below take an index into them.
struct Streams {
    Streams()
    {
        CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
        for (cudaStream_t &handle : handles)
            CHECK(cudaStreamCreateWithFlags(&handle, cudaStreamNonBlocking));
    }
    ~Streams()
    {
        for (cudaStream_t handle : handles) {
            CHECK(cudaStreamSynchronize(handle));
            CHECK(cudaStreamDestroy(handle));
        }
        CHECK(cudaEventDestroy(event));
    }
    void order(int first, int then)
    {
        CHECK(cudaEventRecord(event, handles[first]));
        CHECK(cudaStreamWaitEvent(handles[then], event));
    }
    static constexpr bool frees_on_any_stream = true;
    cudaStream_t handles[STREAMS];
    cudaEvent_t event;
};

struct Registered : Streams {
    Registered()
    {
        for (int i = 0; i < STREAMS; i++)
            CHECK(cuwhy_pool_register(pool, handles[i], &streams[i]));
    }
    ~Registered()
    {
        for (cuwhy_pool_stream *stream : streams)
            CHECK(cuwhy_pool_unregister(stream));
    }
    void alloc(int stream, size_t bytes, void **block)
    {
        CHECK(cuwhy_pool_alloc(streams[stream], bytes, block));
    }
    void free(int stream, void *block)
    {
        CHECK(cuwhy_pool_free(streams[stream], block));
    }
    cuwhy_pool_stream *streams[STREAMS];
};

struct Raw : Streams {
    void alloc(int stream, size_t bytes, void **block)
    {
        CHECK(cuwhy_pool_alloc_async(pool, handles[stream], bytes, block));
    }
    void free(int stream, void *block)
    {
        CHECK(cuwhy_pool_free_async(pool, handles[stream], block));
    }
};

// Powers of two from 256 bytes to 1 GiB, so that every size here is cached.
static cub::CachingDeviceAllocator caching(2, 8, 30, size_t(-1), true);

struct Cub : Streams {
    void alloc(int stream, size_t bytes, void **block)
    {
        CHECK(caching.DeviceAllocate(block, bytes, handles[stream]));
    }
    void free(int, void *block)
    {
        CHECK(caching.DeviceFree(block));
    }
    static constexpr bool frees_on_any_stream = false;
};

struct Async : Streams {
    void alloc(int stream, size_t bytes, void **block)
    {
        CHECK(cudaMallocAsync(block, bytes, handles[stream]));
    }
    void free(int stream, void *block)
    {
        CHECK(cudaFreeAsync(block, handles[stream]));
    }
};

struct Plain : Streams {
    void alloc(int, size_t bytes, void **block)
    {
        CHECK(cudaMalloc(block, bytes));
    }
    void free(int, void *block)
    {
        CHECK(cudaFree(block));
    }
};

enum Pattern {
    FIXED,    // one size on one stream
    MIXED,    // 256 bytes to 8 MiB, 32 of them live, freed in random order
    ROTATING, // one size, on each stream in turn
    HANDOVER, // allocated on one stream, and freed on another that waited for it
};
static const char *const pattern_names[] = {"fixed", "mixed", "rotating", "handover"};

template <typename Allocator>
static void run_pairs(Allocator &allocator, Pattern pattern, int pairs,
                      const std::vector<size_t> &sizes)
{
    void *live[32] = {};
    for (int i = 0; i < pairs; i++) {
        void *block;
        if (pattern == MIXED) {
            size_t bytes = sizes[i % sizes.size()];
            void *&slot = live[bytes % 32];
            if (slot)
                allocator.free(0, slot);
            allocator.alloc(0, bytes, &slot);
            continue;
        }
        int stream = pattern == ROTATING ? i % STREAMS : 0;
        allocator.alloc(stream, FRAME_BYTES, &block);
        if (pattern == HANDOVER) {
            allocator.order(0, stream = 1);
            if (!Allocator::frees_on_any_stream)
                allocator.order(1, 0);
        }
        allocator.free(stream, block);
    }
    for (void *block : live)
        if (block)
            allocator.free(0, block);
}

static void meet(std::atomic<int> &arrivals, int expected)
{
    for (arrivals++; arrivals < expected;)
        std::this_thread::yield();
}

template <typename Allocator>
static void measure(const char *name, Pattern pattern, int threads, int pairs)
{
    std::vector<double> pair_ns(threads * ROUNDS);
    std::atomic<int> arrivals{0};
    auto work = [&](int thread) {
        Allocator allocator;
        std::mt19937 random(thread);
        std::vector<size_t> sizes(1024);
        for (size_t &bytes : sizes) {
            size_t scale = size_t(256) << random() % 15;
            bytes = scale + random() % scale;
        }
        run_pairs(allocator, pattern, pairs, sizes);
        for (int round = 0; round < ROUNDS; round++) {
            meet(arrivals, threads * (round + 1));
            double start_ms = now_ms();
            run_pairs(allocator, pattern, pairs, sizes);
            pair_ns[thread * ROUNDS + round] = (now_ms() - start_ms) * 1e6 / pairs;
        }
        meet(arrivals, threads * (ROUNDS + 1));
    };
    cuwhy_pool_options options = {};
    options.struct_size = sizeof options;
    options.limit_bytes = LIMIT_BYTES;
    CHECK(cuwhy_pool_create(&options, &pool));
    std::vector<std::thread> workers;
    for (int i = 0; i < threads; i++)
        workers.emplace_back(work, i);
    for (std::thread &worker : workers)
        worker.join();
    cuwhy_pool_destroy(pool);
    CHECK(caching.FreeAllCached());
    std::sort(pair_ns.begin(), pair_ns.end());
    printf("%s %d %s %.1f\n", pattern_names[pattern], threads, name, pair_ns[pair_ns.size() / 2]);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    int plain_pairs = 0;
    parse_options(argc, argv,
                  {{"--plain", &plain_pairs, 1, "time only cudaMalloc, with this many pairs"}});
    cudaMemPool_t async_pool;
    uint64_t keep_all = UINT64_MAX;
    CHECK(cudaFree(nullptr));
    if (plain_pairs) {
        measure<Plain>("cudaMalloc", FIXED, 1, plain_pairs);
        return 0;
    }
    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.maxSize = LIMIT_BYTES;
    CHECK(cudaMemPoolCreate(&async_pool, &properties));
    CHECK(cudaDeviceSetMemPool(0, async_pool));
    CHECK(cudaMemPoolSetAttribute(async_pool, cudaMemPoolAttrReleaseThreshold, &keep_all));
    for (Pattern pattern : {FIXED, MIXED, ROTATING, HANDOVER})
        for (int threads : {1, 8}) {
            int pairs = threads == 1 ? 8192 : 1024;
            measure<Registered>("registered", pattern, threads,
                                pattern == HANDOVER ? pairs : 65536);
            measure<Raw>("raw", pattern, threads, pairs);
            measure<Cub>("CUB", pattern, threads, pairs);
            measure<Async>("cudaMallocAsync", pattern, threads, pairs);
        }
}
