/* As much of the CUDA runtime as a launch and an allocation need. Each takes a stack, and
 * registering a module prints its targets. */
#include <stdio.h>

#include "base/util.h"
#include "stacks/probe.h"
#include "tracer/fatbin.h"

/* Their real parameters are not used, and so not declared. */
#define SUCCEEDS(name, ...)                                                                        \
    EXPORT int name(void);                                                                         \
    int name(void)                                                                                 \
    {                                                                                              \
        __VA_ARGS__;                                                                               \
        return 0;                                                                                  \
    }

static void probe_launch(void)
{
    static int launches;
    char name[32];
    snprintf(name, sizeof name, "launch%d", ++launches);
    probe(name);
}

SUCCEEDS(__cudaGetKernel)
SUCCEEDS(__cudaInitModule)
SUCCEEDS(__cudaPopCallConfiguration)
SUCCEEDS(__cudaPushCallConfiguration)
SUCCEEDS(__cudaRegisterFatBinaryEnd)
SUCCEEDS(__cudaRegisterFunction)
SUCCEEDS(__cudaRegisterVar)
SUCCEEDS(__cudaUnregisterFatBinary)
SUCCEEDS(__cudaLaunchKernel, probe_launch())
SUCCEEDS(cudaLaunchKernel, probe_launch())
SUCCEEDS(cudaMalloc, probe("malloc"))

EXPORT void *__cudaRegisterFatBinary(void *wrapper);
void *__cudaRegisterFatBinary(void *wrapper)
{
    char targets[256];
    fatbin_describe(wrapper, targets, sizeof targets);
    printf("targets %s\n", targets);
    return wrapper;
}
