/* Tells which GPU architectures a module holds code for. */
#ifndef CUWHY_TRACER_FATBIN_H
#define CUWHY_TRACER_FATBIN_H

#include <stddef.h>

/* `image` is what a program passes to cuModuleLoadData or cuLibraryLoadData: the runtime's wrapper,
 * a fat binary, a cubin or PTX text. Writes its targets, machine code first and then PTX, each in
 * rising order: "sm_75 sm_90a compute_75". Writes "" for anything else, an unreadable pointer
 * included, and leaves out whole targets that do not fit. Never faults, and keeps errno. */
void fatbin_describe(const void *image, char *out, size_t capacity);

#endif
