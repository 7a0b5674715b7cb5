#include "tracer/prelude.h"

#include <cupti.h>

#include "base/clock.h"

/* The runtime takes under 0.2 ms between these calls; the rest allows for a busy machine. */
#define LONGEST_GAP_NS (20 * NS_PER_MS)
/* nvcc wraps each fat binary in a struct that begins so, and only the runtime passes that on. */
#define FATBIN_WRAPPER_MAGIC 0x466243b1

bool prelude_awaits(const struct prelude *prelude, unsigned api, int64_t gap_ns)
{
    return prelude->stage == PRELUDE_RUNTIME && api < API_DRIVER && gap_ns < LONGEST_GAP_NS;
}

static bool loads_for_runtime(const struct api *api, const void *parameters)
{
    const void *image = (const void *)api_word(parameters, api->subject);
    return api->duty == DUTY_LOAD_IMAGE && image && api_int(image, 1) == FATBIN_WRAPPER_MAGIC;
}

enum prelude_step prelude_enter(struct prelude *prelude, unsigned api, const void *parameters,
                                int64_t gap_ns)
{
    enum prelude_stage before = gap_ns < LONGEST_GAP_NS ? prelude->stage : PRELUDE_NONE;
    const struct api *info = &api_table[api];
    prelude->stage = PRELUDE_NONE;
    if (api < API_DRIVER)
        return before == PRELUDE_RUNTIME ? STEP_ADOPT : STEP_NEW_CALL;
    if (api == API_DRIVER + CUPTI_DRIVER_TRACE_CBID_cuInit) {
        prelude->stage = PRELUDE_AFTER_INIT;
        return STEP_NEW_CALL;
    }
    bool opens = api == API_DRIVER + CUPTI_DRIVER_TRACE_CBID_cuModuleGetLoadingMode;
    bool follows = (info->traits & TRAIT_RUNTIME_START) || info->class == CLASS_GETTER;
    if (opens || loads_for_runtime(info, parameters) || (follows && before == PRELUDE_RUNTIME)) {
        prelude->stage = PRELUDE_RUNTIME;
        if (before == PRELUDE_RUNTIME || (opens && before == PRELUDE_AFTER_INIT))
            return STEP_CONTINUE;
    }
    return STEP_NEW_CALL;
}
