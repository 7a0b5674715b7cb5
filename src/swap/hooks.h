/* The driver functions that the swap stands in for, and how a program comes to call them. */
#ifndef CUWHY_SWAP_HOOKS_H
#define CUWHY_SWAP_HOOKS_H

#include "cuda/driver.h"

/* cuda.h makes these names stand for their newest versions; hooks.def means them as they are. */
#undef cuCtxDestroy
#undef cuDevicePrimaryCtxRelease
#undef cuDevicePrimaryCtxReset
#undef cuGetProcAddress
#undef cuMemAdvise
#undef cuStreamBeginCapture

enum hook_id {
#define HOOK(symbol, ...) HOOK_##symbol,
#include "swap/hooks.def"
#undef HOOK
    HOOK_COUNT
};

enum hook_form {
    PLAIN = CU_GET_PROC_ADDRESS_LEGACY_STREAM,
    PER_THREAD = CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM,
};

enum hook_role {
    HELPFUL, /* missing a call of it does no harm */
    VITAL,   /* pooling is safe only if every call of it is seen */
};

struct hook {
    const char *symbol; /* as the driver exports it */
    const char *name;   /* as cuGetProcAddress is asked for it */
    int version;        /* the first in which that name meant this symbol */
    enum hook_form form;
    enum hook_role role;
    void *wrapper;
};

/* hooks.c */
extern const struct hook hooks[HOOK_COUNT];

/* lookup.c */
/* What the program would have called without the swap; NULL if there is no such function. */
void *lookup_real(enum hook_id id);
/* The same for the swap's own calls; NULL if no driver is loaded, or it is too old. */
const struct driver *lookup_driver(void);
/* Replaces the driver's answer to cuGetProcAddress by its wrapper, if it has one. */
void lookup_wrap(const char *name, int version, void **function);

typedef void *dlsym_function(void *library, const char *symbol);
/* For dlsym.S. */
dlsym_function *lookup_choose_dlsym(void *library, const char *symbol);

#endif
