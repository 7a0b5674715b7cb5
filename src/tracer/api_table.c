#include "tracer/api_table.h"

#include <cupti.h>

#include "base/util.h"

#define AT(call, argument) (offsetof(call##_params, argument) + 1)

static const struct api rows[] = {
#include "base/api_rows.def"
};

struct api api_table[API_LIMIT];

void api_define(unsigned number, const char *cupti_name)
{
    struct api *api = &api_table[number];
    *api = api_look_up(rows, COUNT_OF(rows), cupti_name);
    api->name = cupti_name;
    if (strstr(cupti_name, "_pt"))
        api->traits |= TRAIT_PER_THREAD;
}

#if CUDA_VERSION >= 12050
_Static_assert(offsetof(cuCtxCreate_v4_params, flags) == offsetof(cuCtxCreate_v3_params, numParams),
               "the row of cuCtxCreate_v4 counts on this");
#endif
