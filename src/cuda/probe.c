#include "cuda/probe.h"

#include <dlfcn.h>
#include <stdint.h>

#include "base/util.h"

#define PROBE_BYTES 4096

enum {
    ERROR_STUB_LIBRARY = 34,
    ERROR_NO_DEVICE = 100,
    ERROR_DRIVER_MISMATCH = 803,
};

struct calls {
    int (*init)(unsigned flags);
    int (*get_device)(int *device, int ordinal);
    int (*retain_context)(void **context, int device);
    int (*set_context)(void *context);
    int (*allocate)(uint64_t *address, size_t bytes);
    int (*fill)(uint64_t address, unsigned char value, size_t bytes);
    int (*synchronise)(void);
    int (*release)(uint64_t address);
};

static bool load(struct calls *calls, struct error *error)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NODELETE);
    if (!library)
        return FAIL(error, "there is no NVIDIA driver (libcuda.so.1): install one, or give this "
                           "container the GPU. Reading traces needs neither");
    const struct {
        const char *name;
        void *function;
    } functions[] = {
        {"cuInit", &calls->init},
        {"cuDeviceGet", &calls->get_device},
        {"cuDevicePrimaryCtxRetain", &calls->retain_context},
        {"cuCtxSetCurrent", &calls->set_context},
        {"cuMemAlloc_v2", &calls->allocate},
        {"cuMemsetD8_v2", &calls->fill},
        {"cuCtxSynchronize", &calls->synchronise},
        {"cuMemFree_v2", &calls->release},
    };
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        void *address = dlsym(library, functions[i].name);
        if (!address)
            return FAIL(error, "libcuda.so.1 has no %s: reinstall the driver", functions[i].name);
        memcpy(functions[i].function, &address, sizeof address);
    }
    return true;
}

static bool check(int result, const char *doing, struct error *error)
{
    switch (result) {
    case 0:
        return true;
    case ERROR_NO_DEVICE:
        return FAIL(error, "the driver finds no GPU: check nvidia-smi and CUDA_VISIBLE_DEVICES");
    case ERROR_STUB_LIBRARY:
        return FAIL(error, "libcuda.so.1 is the toolkit's stub: take its folder off the path");
    case ERROR_DRIVER_MISMATCH:
        return FAIL(error, "libcuda.so.1 and the kernel's driver differ in version: reboot");
    default:
        return FAIL(error, "the driver gave error %d while %s: check nvidia-smi", result, doing);
    }
}

bool probe_gpu(struct error *error)
{
    struct calls calls;
    int device;
    void *context;
    uint64_t address;
    return load(&calls, error) && check(calls.init(0), "starting", error) &&
           check(calls.get_device(&device, 0), "finding a GPU", error) &&
           check(calls.retain_context(&context, device), "making a context", error) &&
           check(calls.set_context(context), "making a context", error) &&
           check(calls.allocate(&address, PROBE_BYTES), "allocating", error) &&
           check(calls.fill(address, 1, PROBE_BYTES), "filling memory", error) &&
           check(calls.synchronise(), "synchronising", error) &&
           check(calls.release(address), "freeing", error);
}
