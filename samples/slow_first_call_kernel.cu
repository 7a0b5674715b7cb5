// A kernel that is quick to run and slow to compile, as unrolled and generated code is. It is built
// twice, under the name in KERNEL: as PTX alone, and with machine code.
#include "device.cuh"

constexpr int WORDS = 32;
constexpr int ROUNDS = 160;

__global__ void KERNEL(unsigned *digests)
{
    unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned state[WORDS];
#pragma unroll
    for (int i = 0; i < WORDS; i++)
        state[i] = thread + i;
#pragma unroll
    for (int round = 0; round < ROUNDS; round++) {
#pragma unroll
        for (int i = 0; i < WORDS; i++)
            state[i] += mix(state[(i + 1) % WORDS], state[(i + round) % WORDS] + round);
    }
    unsigned digest = 0;
#pragma unroll
    for (int i = 0; i < WORDS; i++)
        digest ^= state[i];
    digests[thread] = digest;
}
