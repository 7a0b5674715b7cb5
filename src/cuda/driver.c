#include "cuda/driver.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>

bool driver_resolve(struct driver *driver, void *library, void *(*find)(void *, const char *))
{
    bool complete = true;
#define RESOLVE(field, symbol, parameters)                                                         \
    driver->field = (__typeof__(driver->field))find(library, symbol);                              \
    complete = complete && driver->field;
    DRIVER_FUNCTIONS(RESOLVE)
#undef RESOLVE
    return complete;
}

/* Threads race, and the first to finish wins. Under a lock, one could wait for the loader while a
 * constructor, which holds the loader's lock, waits for it. */
const struct driver *driver_load(void)
{
    static _Atomic(struct driver *) loaded;
    struct driver *winner = atomic_load(&loaded);
    if (winner)
        return winner;
    void *library = dlopen(DRIVER_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    struct driver *driver = library ? malloc(sizeof *driver) : NULL;
    if (driver && driver_resolve(driver, library, dlsym) &&
        atomic_compare_exchange_strong(&loaded, &winner, driver))
        return driver;
    free(driver);
    return winner;
}

bool driver_context_lives(const struct driver *driver, CUcontext context, unsigned long long id)
{
    unsigned long long id_now;
    return driver->context_id(context, &id_now) == CUDA_SUCCESS && id_now == id;
}

CUresult driver_enter(const struct driver *driver, CUcontext context, struct driver_visit *visit)
{
    CUresult result = driver->context_push(context);
    if (result != CUDA_SUCCESS)
        return result;
    visit->mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    result = driver->exchange_capture_mode(&visit->mode);
    if (result != CUDA_SUCCESS)
        driver->context_pop(&context);
    return result;
}

void driver_leave(const struct driver *driver, struct driver_visit *visit)
{
    CUcontext popped;
    driver->exchange_capture_mode(&visit->mode);
    driver->context_pop(&popped);
}
