/* A program's own profiler: a library that is linked against CUPTI, as PyTorch's is. */
#include "double/double.h"

EXPORT bool profiler_start(void);

static void ignore(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                   const void *details)
{
    (void)data, (void)domain, (void)id, (void)details;
}

bool profiler_start(void)
{
    CUpti_SubscriberHandle handle;
    return cuptiSubscribe(&handle, ignore, NULL) == CUPTI_SUCCESS;
}
