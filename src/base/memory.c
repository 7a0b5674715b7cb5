#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void (*on_exhausted)(void) = abort;

void memory_on_exhausted(void (*handler)(void))
{
    on_exhausted = handler;
}

static void *checked(void *memory)
{
    if (!memory) {
        on_exhausted();
        __builtin_unreachable();
    }
    return memory;
}

void *xcalloc(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size));
}

void *xrealloc(void *old, size_t count, size_t size)
{
    return checked(reallocarray(old, count ? count : 1, size));
}

char *xstrdup(const char *text)
{
    return checked(strdup(text));
}

char *xprintf(const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    return checked(length < 0 ? NULL : text);
}
