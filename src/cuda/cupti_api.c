#include "cuda/cupti_api.h"

#include <dlfcn.h>

/* As an API version. The records of earlier ones have other layouts. */
#define OLDEST_CUPTI 18

static bool find(const struct cupti_api *api, const char *name, void **function,
                 struct error *error)
{
    *function = dlsym(api->library.handle, name);
    return *function || FAIL(error, "%s has no %s: cuwhy needs the CUPTI of CUDA 12 or later",
                             api->library.path, name);
}

bool cupti_api_load(struct cupti_api *api, const char *chosen, struct error *error)
{
    api->driver_version = loaded_driver_version();
    bool ok = cupti_find(chosen, api->driver_version, &api->library, error);
#define FIND(name) ok = ok && find(api, "cupti" #name, (void **)&api->name, error);
    CUPTI_FUNCTIONS(FIND)
#undef FIND
    if (!ok)
        return false;
    api->GetVersion(&api->version);
    return api->version >= OLDEST_CUPTI ||
           FAIL(error, "%s is too old: cuwhy needs the CUPTI of CUDA 12 or later",
                api->library.path);
}

const char *cupti_api_describe(const struct cupti_api *api, CUptiResult result)
{
    const char *text = NULL;
    api->GetResultString(result, &text);
    return text ? text : "an unknown CUPTI error";
}
