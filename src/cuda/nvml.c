#include "cuda/nvml.h"

#include <dlfcn.h>

#include "base/util.h"

bool nvml_start(struct nvml *nvml, struct error *error)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    if (!library)
        return FAIL(error, "NVML (libnvidia-ml.so.1) is not installed");
    int (*init)(void);
    const struct {
        const char *name;
        void *function;
    } functions[] = {
        {"nvmlInit_v2", &init},
        {"nvmlShutdown", &nvml->shutdown},
        {"nvmlSystemGetDriverVersion", &nvml->driver_version},
        {"nvmlDeviceGetCount_v2", &nvml->device_count},
        {"nvmlDeviceGetHandleByIndex_v2", &nvml->device_by_index},
        {"nvmlDeviceGetHandleByUUID", &nvml->device_by_uuid},
        {"nvmlDeviceGetClockInfo", &nvml->clock_mhz},
        {"nvmlDeviceGetMaxClockInfo", &nvml->max_clock_mhz},
        {"nvmlDeviceGetCurrentClocksThrottleReasons", &nvml->throttle_reasons},
        {"nvmlDeviceGetPerformanceState", &nvml->power_state},
        {"nvmlDeviceGetPersistenceMode", &nvml->persistence_mode},
    };
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        void *address = dlsym(library, functions[i].name);
        if (!address)
            return FAIL(error, "NVML has no %s", functions[i].name);
        memcpy(functions[i].function, &address, sizeof address);
    }
    int status = init();
    return status == 0 || FAIL(error, "NVML did not start (error %d)", status);
}
