/* Allocation that does not return on failure. Not for code inside the traced program, and neither
 * is anything built on it (vec, map, text). */
#ifndef CUWHY_BASE_MEMORY_H
#define CUWHY_BASE_MEMORY_H

#include <stddef.h>
#include <stdlib.h>

/* `handler` is called when memory runs out, and must end the process. */
void memory_on_exhausted(void (*handler)(void));

/* Zeroed. */
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xrealloc(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xprintf(const char *format, ...) __attribute__((returns_nonnull, format(printf, 1, 2)));

#endif
