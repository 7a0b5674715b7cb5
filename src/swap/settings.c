#include "swap/settings.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "swap/cache.h"

static struct settings settings;

static void reject(const char *variable, const char *why)
{
    fprintf(stderr, "cuwhy-swap: %s: %s. Pooling is off.\n", variable, why);
    cache_switch_off("a CUWHY_SWAP_* variable has a bad value");
}

/* The index of the variable's value among `choices`, which end with NULL. Unset is the first. */
static int read_choice(const char *variable, const char *const *choices, const char *advice)
{
    const char *value = getenv(variable);
    if (!value || !*value)
        return 0;
    for (int i = 0; choices[i]; i++)
        if (strcmp(value, choices[i]) == 0)
            return i;
    struct error error;
    error_format(&error, "'%s' is not one of its values: use %s", value, advice);
    reject(variable, error.message);
    return 0;
}

static void read_settings(void)
{
    static const char *const waits[] = {"1", "0", NULL};
    static const char *const sizes[] = {"exact", "rounded", NULL};
    static const char *const fills[] = {"none", "zero", "poison", NULL};
    /* All ones is NaN in every floating-point type, and a wild index or pointer. */
    static const int fill_bytes[] = {NO_FILL, 0, 0xff};
    int saved_errno = errno;
    settings.wait = read_choice("CUWHY_SWAP_WAIT", waits, "1 or 0") == 0;
    settings.round_sizes = read_choice("CUWHY_SWAP_SIZES", sizes, "exact or rounded") == 1;
    settings.fill_byte = fill_bytes[read_choice("CUWHY_SWAP_FILL", fills, "none, zero or poison")];
    settings.limit_bytes = LIMIT_BY_DEVICE;
    const char *limit = getenv("CUWHY_SWAP_LIMIT");
    struct error error;
    if (limit && *limit && !parse_size(limit, &settings.limit_bytes, &error))
        reject("CUWHY_SWAP_LIMIT", error.message);
    if (settings.limit_bytes == 0)
        cache_switch_off("CUWHY_SWAP_LIMIT is 0");
    errno = saved_errno;
}

const struct settings *settings_get(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_settings);
    return &settings;
}
