/* The error convention outside the traced program: return false or NULL, and fill a message that
 * says what failed, why, and what to do. */
#ifndef CUWHY_BASE_ERROR_H
#define CUWHY_BASE_ERROR_H

#include <stdbool.h>

struct error {
    char message[1024];
};

void error_format(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Fills `error` and is false, so that a failure reads `return FAIL(error, ...)`. */
#define FAIL(error, ...) (error_format((error), __VA_ARGS__), false)

#endif
