#include "base/api.h"

#include "base/util.h"

/* Calls that only read or set a little state in user space. Frameworks make them by the thousand,
 * and tracing one costs more than making it. */
static const char *const getters[] = {
    "cudaGetDevice",
    "cudaGetLastError",
    "cudaPeekAtLastError",
    "cu*GetErrorName",
    "cu*GetErrorString",
    "cudaCreateChannelDesc",
    "cudaConfigureCall",
    "cudaSetupArgument",
    "__cuda*CallConfiguration",
    "__cudaGet*",
    "__cudaRegister*",
    "cudaGetFuncBySymbol",
    "cudaGetKernel",
    "cudaGetDriverEntryPoint*",
    "cuGetProcAddress",
    "cu*GetExportTable",
    "cu*DriverGetVersion",
    "cudaRuntimeGetVersion",
    "cuCtxGetCurrent",
    "cuCtxSetCurrent",
    "cuCtxPushCurrent",
    "cuCtxPopCurrent",
    "cuCtxGetDevice",
    "cuCtxGetId",
    "cuCtxGetApiVersion",
    "cuCtxGetFlags",
    "cuDevicePrimaryCtxGetState",
    "cu*StreamIsCapturing",
    "cu*StreamGetCaptureInfo",
    "cu*ThreadExchangeStreamCaptureMode",
    "cu*StreamGetPriority",
    "cu*StreamGetFlags",
    "cu*StreamGetId",
    "cu*StreamGetDevice",
    "cuStreamGetCtx",
    "cuStreamGetGreenCtx",
    "cu*GetStreamPriorityRange",
    "cuKernelGetName",
    "cu*FuncGetName",
    "cuKernelGetFunction",
    "cuLibraryGetKernel",
    "cuKernelGetAttribute",
    "cuFuncGetAttribute",
    "cudaFuncGetAttributes",
    "cu*FuncSetAttribute",
    "cuKernelSetAttribute",
    "cudaOccupancy*",
    "cuOccupancy*",
    "cu*PointerGetAttributes",
    "cuPointerGetAttribute",
    "cuTensorMapEncode*",
};

static size_t without_suffix(const char *name, size_t length, const char *suffix)
{
    size_t size = strlen(suffix);
    return length > size && memcmp(name + length - size, suffix, size) == 0 ? length - size
                                                                            : length;
}

static size_t without_stream_suffix(const char *name, size_t length)
{
    return without_suffix(name, without_suffix(name, length, "_ptsz"), "_ptds");
}

size_t api_plain_length(const char *cupti_name)
{
    size_t length = strlen(cupti_name);
    for (size_t before = 0; before != length;) {
        before = length;
        size_t digits = length = without_stream_suffix(cupti_name, length);
        while (digits && cupti_name[digits - 1] >= '0' && cupti_name[digits - 1] <= '9')
            digits--;
        if (digits < length && without_suffix(cupti_name, digits, "_v") < digits)
            length = digits - 2;
    }
    return length;
}

static bool matches(const char *pattern, const char *name, size_t length)
{
    size_t head = 0;
    while (head < length && pattern[head] == name[head])
        head++;
    if (pattern[head] != '*')
        return head == length && !pattern[head];
    return !pattern[head + 1] || without_suffix(name + head - 1, length - head + 1,
                                                pattern + head + 1) < length - head + 1;
}

struct api api_look_up(const struct api *rows, size_t count, const char *name)
{
    size_t plain = api_plain_length(name);
    size_t versioned = without_stream_suffix(name, strlen(name));
    for (size_t i = 0; i < COUNT_OF(getters); i++)
        if (matches(getters[i], name, plain))
            return (struct api){.class = CLASS_GETTER};
    for (size_t i = 0; i < count; i++)
        if (matches(rows[i].name, name, plain) ||
            (versioned != plain && matches(rows[i].name, name, versioned) &&
             !strchr(rows[i].name, '*')))
            return rows[i];
    return (struct api){.class = CLASS_OTHER};
}
