// Many threads and streams fill blocks with patterns, and check them in a kernel that is still
// queued when the block is freed. Memory that is reused too early fails the check.
#include <algorithm>
#include <random>
#include <thread>
#include <vector>

#include <cuwhy/thrust.hpp>
#include <thrust/device_vector.h>
#include <thrust/sort.h>

#include "pool.cuh"

constexpr int STREAMS = 4; // of each thread; the even ones are registered

__device__ unsigned wrong_words;

__global__ void fill(unsigned *words, size_t count, unsigned pattern)
{
    for (size_t i = threadIdx.x; i < count; i += blockDim.x)
        words[i] = mix(i, pattern);
}

__global__ void verify(const volatile unsigned *words, size_t count, unsigned pattern)
{
    busy_for_us(pattern % 16 ? 0 : 200);
    for (size_t i = threadIdx.x; i < count; i += blockDim.x)
        if (words[i] != mix(i, pattern))
            atomicAdd(&wrong_words, 1);
}

// `Careless` frees with no regard for the stream, to show that the check can fail.
enum class Way {
    Pool,
    Runtime,
    Careless
};

struct Block {
    void *address;
    size_t words;
    unsigned pattern;
    int stream;
};

class Worker
{
  public:
    Worker(cuwhy_pool *pool, Way way, unsigned seed) : pool(pool), way(way), random(seed)
    {
        CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
        for (int i = 0; i < STREAMS; i++)
            open(i);
    }

    void run(int steps)
    {
        for (int i = 0; i < steps; i++) {
            if (random() % 16 >= live.size())
                allocate();
            else
                release();
            if (live.empty() || random() % 200 == 0)
                replace_stream(random() % STREAMS);
            if (random() % 2000 == 0)
                CHECK(cuwhy_pool_trim(pool, 0));
        }
        while (!live.empty())
            release();
    }

  private:
    void open(int i)
    {
        CHECK(cudaStreamCreateWithFlags(&handles[i], cudaStreamNonBlocking));
        if (i % 2 == 0)
            CHECK(cuwhy_pool_register(pool, handles[i], &registered[i]));
    }

    void hand_over(Block &block, int stream)
    {
        CHECK(cudaEventRecord(event, handles[block.stream]));
        CHECK(cudaStreamWaitEvent(handles[stream], event));
        block.stream = stream;
    }

    void replace_stream(int i)
    {
        for (Block &block : live)
            if (block.stream == i)
                hand_over(block, (i + 1) % STREAMS);
        if (registered[i])
            CHECK(cuwhy_pool_unregister(registered[i]));
        CHECK(cudaStreamDestroy(handles[i]));
        open(i);
    }

    void allocate()
    {
        Block block = {nullptr, size_t(64) << random() % 11, unsigned(random()),
                       int(random() % STREAMS)};
        size_t bytes = block.words * sizeof(unsigned);
        if (way == Way::Runtime)
            CHECK(cudaMalloc(&block.address, bytes));
        else if (registered[block.stream])
            CHECK(cuwhy_pool_alloc(registered[block.stream], bytes, &block.address));
        else
            CHECK(cuwhy_pool_alloc_async(pool, handles[block.stream], bytes, &block.address));
        fill<<<1, 512, 0, handles[block.stream]>>>(static_cast<unsigned *>(block.address),
                                                   block.words, block.pattern);
        live.push_back(block);
    }

    void release()
    {
        std::swap(live[random() % live.size()], live.back());
        Block block = live.back();
        live.pop_back();
        if (random() % 4 == 0)
            hand_over(block, random() % STREAMS);
        verify<<<1, 512, 0, handles[block.stream]>>>(static_cast<unsigned *>(block.address),
                                                     block.words, block.pattern);
        if (way == Way::Runtime)
            CHECK(cudaFree(block.address));
        else if (way == Way::Careless)
            CHECK(cuwhy_pool_free_idle(pool, block.address));
        else if (registered[block.stream])
            CHECK(cuwhy_pool_free(registered[block.stream], block.address));
        else
            CHECK(cuwhy_pool_free_async(pool, handles[block.stream], block.address));
    }

    cuwhy_pool *pool;
    Way way;
    std::mt19937 random;
    cudaEvent_t event;
    cudaStream_t handles[STREAMS];
    cuwhy_pool_stream *registered[STREAMS] = {};
    std::vector<Block> live;
};

static cuwhy_pool_stats stats_of(cuwhy_pool *pool)
{
    cuwhy_pool_stats stats = {};
    stats.struct_size = sizeof stats;
    CHECK(cuwhy_pool_get_stats(pool, &stats));
    return stats;
}

static bool thrust_sorts(cuwhy_pool *pool)
{
    cudaStream_t stream;
    CHECK(cudaStreamCreate(&stream));
    std::vector<unsigned> host(100000);
    for (size_t i = 0; i < host.size(); i++)
        host[i] = mix(i, 1);
    thrust::device_vector<unsigned> keys(host.begin(), host.end());
    cuwhy::thrust_allocator scratch(pool, stream);
    cuwhy_pool_stats before = stats_of(pool);
    thrust::sort(thrust::cuda::par_nosync(scratch).on(stream), keys.begin(), keys.end());
    cuwhy_pool_stats after = stats_of(pool);
    thrust::copy(keys.begin(), keys.end(), host.begin());
    return std::is_sorted(host.begin(), host.end()) && after.live_bytes == 0 &&
           after.hits + after.misses > before.hits + before.misses;
}

static bool refuses_and_spares_a_capture(cuwhy_pool *pool)
{
    cudaStream_t captured, other;
    cudaGraph_t graph;
    void *block;
    CHECK(cudaStreamCreateWithFlags(&captured, cudaStreamNonBlocking));
    CHECK(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
    CHECK(cudaStreamBeginCapture(captured, cudaStreamCaptureModeGlobal));
    bool refused = cuwhy_pool_alloc_async(pool, captured, 1, &block) == CUWHY_POOL_CAPTURING;
    CHECK(cuwhy_pool_alloc_async(pool, other, 16 << 20, &block));
    CHECK(cuwhy_pool_free_async(pool, other, block));
    return cudaStreamEndCapture(captured, &graph) == cudaSuccess && refused;
}

static bool notices_a_reset(cuwhy_pool *pool)
{
    void *block;
    CHECK(cuwhy_pool_alloc_async(pool, nullptr, 1, &block));
    CHECK(cudaDeviceReset());
    CHECK(cudaFree(nullptr));
    return cuwhy_pool_alloc_async(pool, nullptr, 1, &block) == CUWHY_POOL_CONTEXT_LOST;
}

int main(int argc, char **argv)
{
    int threads = 8, steps = 6000, memory = 0;
    bool runtime = false, careless = false;
    parse_options(argc, argv,
                  {{"--threads", &threads, 1, "threads, with four streams each (8)"},
                   {"--steps", &steps, 1, "steps of each thread (6000)"},
                   {"--memory", &memory, 0, "0 device, 1 pinned, 2 managed (0)"},
                   {"--runtime", &runtime, "use cudaMalloc, and rely on the wait in cudaFree"},
                   {"--careless", &careless, "free too early, which must be caught"}});
    CHECK(cudaFree(nullptr));
    cuwhy_pool_options options = {};
    options.struct_size = sizeof options;
    options.memory = cuwhy_pool_memory(memory);
    options.slack_bytes = 1;
    options.limit_bytes = size_t(256) << 20;
    cuwhy_pool *pool;
    CHECK(cuwhy_pool_create(&options, &pool));

    Way way = runtime ? Way::Runtime : careless ? Way::Careless : Way::Pool;
    std::vector<std::thread> workers;
    for (int i = 0; i < threads; i++)
        workers.emplace_back([=] { Worker(pool, way, i).run(steps); });
    for (std::thread &worker : workers)
        worker.join();
    unsigned wrong;
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaMemcpyFromSymbol(&wrong, wrong_words, sizeof wrong));
    CHECK(cuwhy_pool_trim(pool, 0));
    cuwhy_pool_stats stats = stats_of(pool);
    print_timings({{"wrong_words", double(wrong)},
                   {"hits", double(stats.hits)},
                   {"left_bytes", double(stats.reserved_bytes)},
                   {"thrust", double(thrust_sorts(pool))},
                   {"capture", double(refuses_and_spares_a_capture(pool))},
                   {"reset", double(notices_a_reset(pool))}});
    cuwhy_pool_destroy(pool);
}
