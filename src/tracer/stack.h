/* Captures the calling thread's native and Python frames inside the traced program. Nothing here
 * changes errno. Unwinding may wait for the loader's lock: never call it from a lock wrapper. */
#ifndef CUWHY_TRACER_STACK_H
#define CUWHY_TRACER_STACK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "spool/stack_record.h"
#include "tracer/python.h"

#define STACK_NATIVE_MAX 512

/* About 10 KB: keep one for each thread, off its stack. It needs no initialising. */
struct stack {
    size_t native_count;
    bool native_truncated;
    void *native[STACK_NATIVE_MAX]; /* return addresses, innermost first */
    struct python_stack python;
};

/* Call it once, before any thread captures. Returns NULL, or a static sentence on what cannot be
 * captured; the rest is captured either way. */
const char *stack_init(void);

/* Returns a hash of the frames, never 0, that stands for them within this process. */
uint64_t stack_capture(struct stack *stack);

/* Writes the stack as a record of spool/stack_record.h and returns its size: at most `capacity` and
 * STACK_RECORD_MAX, and 0 if not even an empty record fits. Call it on the thread that captured,
 * before that thread returns to the program. */
size_t stack_encode(const struct stack *stack, void *out, size_t capacity);

#endif
