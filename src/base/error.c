#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_format(struct error *error, const char *format, ...)
{
    /* Through a copy, so that a new message may quote the old one. */
    struct error formatted;
    va_list args;
    va_start(args, format);
    vsnprintf(formatted.message, sizeof formatted.message, format, args);
    va_end(args);
    *error = formatted;
}
