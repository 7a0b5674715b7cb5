// A camera loop that allocates a device buffer for every frame. With several cameras, each on its
// own thread and stream, one thread's launch or synchronise stalls on another's allocation.
// The fixed form keeps each camera's buffer and texture. The pooled form allocates as the slow one
// does, from libcuwhy-pool; it is there when the compiler can find that library.
#include <thread>
#include <vector>

#include "runtime.cuh"
#if __has_include(<cuwhy/pool.h>)
#include "pool.cuh"
#endif

constexpr int PIXELS = 1920 * 1208;
constexpr size_t FRAME_BYTES = PIXELS * sizeof(unsigned);

struct Camera {
    unsigned *host_frame;
    unsigned *device_sum;
    cudaStream_t stream;
    bool textured;
};

struct DeviceFrame {
    unsigned *pixels = nullptr;
    cudaTextureObject_t texture = 0;
};

__global__ void measure_exposure(DeviceFrame frame, bool textured, unsigned number, unsigned *total)
{
    unsigned sum = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < PIXELS; i += gridDim.x * blockDim.x)
        sum += mix(textured ? tex1Dfetch<unsigned>(frame.texture, i) : frame.pixels[i], number);
    for (int distance = warpSize / 2; distance > 0; distance /= 2)
        sum += __shfl_down_sync(~0u, sum, distance);
    if (threadIdx.x % warpSize == 0)
        atomicAdd(total, sum);
}

static cudaTextureObject_t make_texture(unsigned *pixels)
{
    cudaResourceDesc resource = {};
    resource.resType = cudaResourceTypeLinear;
    resource.res.linear.devPtr = pixels;
    resource.res.linear.desc = {32, 0, 0, 0, cudaChannelFormatKindUnsigned};
    resource.res.linear.sizeInBytes = FRAME_BYTES;
    cudaTextureDesc sampling = {};
    cudaTextureObject_t texture;
    CHECK(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    return texture;
}

static DeviceFrame acquire_frame(const Camera &camera)
{
    DeviceFrame frame;
    CHECK(cudaMalloc(&frame.pixels, FRAME_BYTES));
    if (camera.textured)
        frame.texture = make_texture(frame.pixels);
    return frame;
}

static void release_frame(const Camera &camera, const DeviceFrame &frame)
{
    if (camera.textured)
        CHECK(cudaDestroyTextureObject(frame.texture));
    CHECK(cudaFree(frame.pixels));
}

static void process_frame(const Camera &camera, const DeviceFrame &frame, int number)
{
    cudaStream_t stream = camera.stream;
    CHECK(cudaMemcpyAsync(frame.pixels, camera.host_frame, FRAME_BYTES, cudaMemcpyDefault, stream));
    measure_exposure<<<512, 256, 0, stream>>>(frame, camera.textured, number, camera.device_sum);
    CHECK(cudaGetLastError());
    CHECK(cudaStreamSynchronize(stream));
}

static void run_slow(Camera camera, int frames)
{
    for (int number = 0; number < frames; number++) {
        DeviceFrame frame = acquire_frame(camera);
        process_frame(camera, frame, number);
        release_frame(camera, frame);
    }
}

static void run_fixed(Camera camera, int frames)
{
    DeviceFrame frame = acquire_frame(camera);
    for (int number = 0; number < frames; number++)
        process_frame(camera, frame, number);
    release_frame(camera, frame);
}

#ifdef CUWHY_POOL_H
static void run_pooled(Camera camera, int frames)
{
    static cuwhy_pool *const pool = [] {
        cuwhy_pool *created;
        CHECK(cuwhy_pool_create(nullptr, &created));
        return created;
    }();
    cuwhy_pool_stream *stream;
    CHECK(cuwhy_pool_register(pool, camera.stream, &stream));
    for (int number = 0; number < frames; number++) {
        DeviceFrame frame;
        CHECK(cuwhy_pool_alloc(stream, FRAME_BYTES, reinterpret_cast<void **>(&frame.pixels)));
        if (camera.textured)
            frame.texture = make_texture(frame.pixels);
        process_frame(camera, frame, number);
        if (camera.textured)
            CHECK(cudaDestroyTextureObject(frame.texture));
        CHECK(cuwhy_pool_free(stream, frame.pixels));
    }
    CHECK(cuwhy_pool_unregister(stream));
}
#else
static void run_pooled(Camera, int)
{
    fputs("--pooled: build this with `pkg-config --cflags --libs cuwhy-pool`\n", stderr);
    _Exit(2);
}
#endif

static Camera open_camera(int index, bool textured)
{
    Camera camera = {};
    camera.textured = textured;
    CHECK(cudaStreamCreateWithFlags(&camera.stream, cudaStreamNonBlocking));
    CHECK(cudaMallocHost(&camera.host_frame, FRAME_BYTES));
    CHECK(cudaMalloc(&camera.device_sum, sizeof(unsigned)));
    CHECK(cudaMemsetAsync(camera.device_sum, 0, sizeof(unsigned), camera.stream));
    for (int i = 0; i < PIXELS; i++)
        camera.host_frame[i] = mix(i, index);
    return camera;
}

static unsigned close_camera(const Camera &camera)
{
    unsigned sum;
    CHECK(cudaMemcpy(&sum, camera.device_sum, sizeof sum, cudaMemcpyDeviceToHost));
    CHECK(cudaFree(camera.device_sum));
    CHECK(cudaFreeHost(camera.host_frame));
    CHECK(cudaStreamDestroy(camera.stream));
    return sum;
}

int main(int argc, char **argv)
{
    bool fixed = false, pooled = false;
    int frames = 1000, threads = 1;
    parse_options(argc, argv,
                  {{"--fixed", &fixed, "keep the buffers from frame to frame"},
                   {"--pooled", &pooled, "allocate from libcuwhy-pool"},
                   {"--frames", &frames, 1, "frames for each camera (1000)"},
                   {"--threads", &threads, 1, "cameras; from 2, each also makes a texture (1)"}});

    CHECK(cudaFree(nullptr));
    std::vector<Camera> cameras;
    for (int i = 0; i < threads; i++)
        cameras.push_back(open_camera(i, threads > 1));

    double start_ms = now_ms();
    auto run = fixed ? run_fixed : pooled ? run_pooled : run_slow;
    std::vector<std::thread> others;
    for (int i = 1; i < threads; i++)
        others.emplace_back(run, cameras[i], frames);
    run(cameras[0], frames);
    for (std::thread &other : others)
        other.join();
    double steady_ms = now_ms() - start_ms;

    for (int i = 0; i < threads; i++)
        printf("camera %d: checksum %08x\n", i, close_camera(cameras[i]));
    print_timings({{"steady_ms", steady_ms}});
}
