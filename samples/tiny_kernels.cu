// A solver that gives each small problem fresh managed memory, and each pass over it a launch and
// a synchronise of its own. The fixed form solves all problems in one kernel, in device memory.
#include "runtime.cuh"

constexpr int CELLS = 1024;

__global__ void relax(unsigned *cells, int pass)
{
    cells[threadIdx.x] = mix(cells[threadIdx.x], pass);
}

__global__ void relax_all(unsigned *cells, int passes)
{
    size_t index = size_t{blockIdx.x} * CELLS + threadIdx.x;
    unsigned value = cells[index];
    for (int pass = 0; pass < passes; pass++)
        value = mix(value, pass);
    cells[index] = value;
}

static void set_up_problem(unsigned *cells, int problem)
{
    for (int i = 0; i < CELLS; i++)
        cells[i] = unsigned(problem) * CELLS + i;
}

static unsigned solve_slow(int problems, int passes)
{
    unsigned sum = 0;
    for (int problem = 0; problem < problems; problem++) {
        unsigned *cells;
        CHECK(cudaMallocManaged(&cells, CELLS * sizeof *cells));
        set_up_problem(cells, problem);
        for (int pass = 0; pass < passes; pass++) {
            relax<<<1, CELLS>>>(cells, pass);
            CHECK(cudaDeviceSynchronize());
        }
        CHECK(cudaGetLastError());
        sum += checksum(cells, CELLS);
        CHECK(cudaFree(cells));
    }
    return sum;
}

static unsigned solve_fixed(int problems, int passes)
{
    size_t count = size_t(problems) * CELLS, bytes = count * sizeof(unsigned);
    unsigned *cells, *device_cells;
    CHECK(cudaMallocHost(&cells, bytes));
    CHECK(cudaMalloc(&device_cells, bytes));
    for (int problem = 0; problem < problems; problem++)
        set_up_problem(cells + size_t(problem) * CELLS, problem);
    CHECK(cudaMemcpyAsync(device_cells, cells, bytes, cudaMemcpyHostToDevice));
    relax_all<<<problems, CELLS>>>(device_cells, passes);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpyAsync(cells, device_cells, bytes, cudaMemcpyDeviceToHost));
    CHECK(cudaDeviceSynchronize());
    unsigned sum = checksum(cells, count);
    CHECK(cudaFree(device_cells));
    CHECK(cudaFreeHost(cells));
    return sum;
}

int main(int argc, char **argv)
{
    bool fixed = false;
    int problems = 2000, passes = 100;
    parse_options(argc, argv,
                  {{"--fixed", &fixed, "one allocation, one kernel, one synchronise"},
                   {"--problems", &problems, 1, "problems to solve (2000)"},
                   {"--passes", &passes, 1, "passes, and so kernels, for each problem (100)"}});

    CHECK(cudaFree(nullptr));
    double start_ms = now_ms();
    unsigned sum = fixed ? solve_fixed(problems, passes) : solve_slow(problems, passes);
    double steady_ms = now_ms() - start_ms;

    printf("checksum %08x\n", sum);
    print_timings({{"steady_ms", steady_ms}});
}
