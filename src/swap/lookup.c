/* Finding the driver's functions, and handing out wrappers through dlsym and cuGetProcAddress.
 *
 * Nothing here takes a lock: a thread that held one while it waited for the loader could block a
 * constructor that calls CUDA. Threads that race find the same answers. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "swap/cache.h"
#include "swap/hooks.h"

#if defined(__aarch64__)
#define DLSYM_VERSION "GLIBC_2.17"
#else
#define DLSYM_VERSION "GLIBC_2.2.5"
#endif

/* Sanitizers call dlsym before they can run the code that they instrument. */
#define RUNS_EARLY __attribute__((no_sanitize("address", "thread")))

RUNS_EARLY static dlsym_function *real_dlsym(void)
{
    static _Atomic(dlsym_function *) found;
    dlsym_function *function = atomic_load_explicit(&found, memory_order_relaxed);
    if (!function) {
        function = (dlsym_function *)dlvsym(RTLD_NEXT, "dlsym", DLSYM_VERSION);
        atomic_store_explicit(&found, function, memory_order_relaxed);
    }
    return function;
}

/* The driver, if the program has loaded it. The reference is kept, and with it every address. */
static void *driver_library(void)
{
    static _Atomic(void *) library;
    if (!library)
        library = dlopen(DRIVER_LIBRARY, RTLD_LAZY | RTLD_NOLOAD);
    return library;
}

/* Another preloaded library comes before the driver, as it would without the swap. */
static void *find_next(void *library, const char *symbol)
{
    void *function = real_dlsym()(RTLD_NEXT, symbol);
    if (!function && library)
        function = real_dlsym()(library, symbol);
    dlerror();
    return function;
}

void *lookup_real(enum hook_id id)
{
    static _Atomic(void *) reals[HOOK_COUNT];
    void *function = reals[id];
    if (!function)
        reals[id] = function = find_next(driver_library(), hooks[id].symbol);
    return function;
}

const struct driver *lookup_driver(void)
{
    static _Atomic(struct driver *) resolved;
    static atomic_bool too_old;
    struct driver *winner = resolved;
    if (winner || too_old || !driver_library())
        return winner;
    struct driver *driver = malloc(sizeof *driver);
    if (driver && !driver_resolve(driver, driver_library(), find_next)) {
        too_old = true;
        cache_switch_off("the driver is older than CUDA 12.0");
    }
    if (driver && !too_old && atomic_compare_exchange_strong(&resolved, &winner, driver))
        return driver;
    free(driver);
    return winner;
}

/* Whether `function` is what the driver gives for the hook's own version and form. If so it has the
 * hook's signature, whatever version the program asked for, even one that is not out yet. */
static bool is_function_of(const struct hook *hook, const void *function)
{
    CUresult (*ask)(const char *, void **, int, cuuint64_t) =
        (__typeof__(ask))lookup_real(HOOK_cuGetProcAddress);
    void *answer = NULL;
    return ask && ask(hook->name, &answer, hook->version, hook->form) == CUDA_SUCCESS &&
           answer == function;
}

void lookup_wrap(const char *name, int version, void **function)
{
    bool vital = false;
    if (!name || !function || !*function)
        return;
    for (enum hook_id id = 0; id < HOOK_COUNT; id++) {
        const struct hook *hook = &hooks[id];
        /* The versions before a name's first row have 32-bit pointers, and reach no pooled block.
         */
        if (hook->version > version || strcmp(hook->name, name) != 0)
            continue;
        if (is_function_of(hook, *function) && lookup_real(id)) {
            *function = hook->wrapper;
            return;
        }
        vital = hook->role == VITAL;
    }
    if (vital)
        cache_switch_off("the program uses a version of a driver call that is newer than cuwhy");
}

static const struct hook *hook_for_symbol(const char *symbol)
{
    for (const struct hook *hook = hooks; hook < hooks + HOOK_COUNT; hook++)
        if (strcmp(hook->symbol, symbol) == 0)
            return hook;
    return NULL;
}

/* The program's lookup comes last, so that dlerror tells of it. */
static void *dlsym_wrapping(void *library, const char *symbol)
{
    const struct hook *hook = hook_for_symbol(symbol);
    void *driver = driver_library();
    /* An interposer further down may be asking for the function that it forwards to. */
    void *next = driver ? lookup_real((enum hook_id)(hook - hooks)) : NULL;
    void *function = real_dlsym()(library, symbol);
    if (!function || !next)
        return function;
    if (function == next)
        return hook->wrapper;
    if (library == driver && hook->role == VITAL)
        cache_switch_off("another preloaded library stands in for the driver");
    return function;
}

RUNS_EARLY dlsym_function *lookup_choose_dlsym(void *library, const char *symbol)
{
    /* A search by scope meets the exported wrappers by itself. */
    bool by_scope = library == RTLD_DEFAULT || library == RTLD_NEXT;
    if (by_scope || !symbol || symbol[0] != 'c' || symbol[1] != 'u' || !hook_for_symbol(symbol))
        return real_dlsym();
    return dlsym_wrapping;
}
