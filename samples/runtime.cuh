// The one header of a program that uses the CUDA runtime.
#ifndef CUWHY_SAMPLES_RUNTIME_CUH
#define CUWHY_SAMPLES_RUNTIME_CUH

#include <cuda_runtime.h>

#include "device.cuh"
#include "program.h"

#define CHECK(call) check_runtime((call), #call, __FILE__, __LINE__)

inline void check_runtime(cudaError_t error, const char *call, const char *file, int line)
{
    if (error == cudaSuccess)
        return;
    fprintf(stderr, "%s:%d: %s failed: %s\n", file, line, call, cudaGetErrorString(error));
    // Not exit(): it would tear the runtime down under the program's other threads.
    _Exit(1);
}

inline unsigned checksum(const unsigned *values, size_t count)
{
    unsigned sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

#endif
