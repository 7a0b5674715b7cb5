// Each way to reach the runtime through code that is not the user's. A comment names each record.
#include <thrust/device_malloc.h>

__global__ void plain(float *data)
{
    *data = 1;
}

static __global__ void local(float *data)
{
    *data = 2;
}

namespace filters
{
template <typename T>
__global__ void generic(T *data)
{
    *data = 3;
}
} // namespace filters

extern "C" __global__ void unmangled(float *data)
{
    *data = 4;
}

__attribute__((noinline)) float *process_frame()
{
    float *data = thrust::device_malloc<float>(64).get(); // malloc
    plain<<<1, 1>>>(data);                                // launch1
    local<<<1, 1>>>(data);                                // launch2
    filters::generic<<<1, 1>>>(data);                     // launch3
    unmangled<<<1, 1>>>(data);                            // launch4
    asm volatile("");
    return data;
}

int main()
{
    process_frame();
    return 0;
}
