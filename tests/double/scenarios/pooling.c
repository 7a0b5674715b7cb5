/* Scenarios for the swap and `cuwhy compare`. */
#include "double/scenarios/scenario.h"

static void *use_new_block(size_t bytes)
{
    void *block;
    CHECK(cudaMalloc(&block, bytes));
    run_steps(1);
    CHECK(cudaFree(block));
    return block;
}

/* Arguments: how many rounds, or -1 for no end; by how many bytes each round's block grows. */
SCENARIO(pool_churn)
{
    start_cuda();
    for (int64_t round = 0; round != number_argument(0, 20); round++)
        use_new_block(MEGABYTE + (size_t)(round * number_argument(1, 0)));
}

/* A wrong program, which a pool changes: it prints whether a freed address came back. */
SCENARIO(pool_sensitive)
{
    void *first = use_new_block(MEGABYTE);
    bool came_back = use_new_block(2 * MEGABYTE) == first;
    printf("%d\n", came_back);
    if (!came_back && number_argument(0, 0))
        exit((int)number_argument(0, 0));
}

/* Allocates once, as a program with a pool of its own does. */
SCENARIO(pool_keeper)
{
    void *block;
    CHECK(cudaMalloc(&block, MEGABYTE));
    run_steps(20);
    CHECK(cudaFree(block));
}
