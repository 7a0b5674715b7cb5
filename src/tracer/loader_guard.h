/* Keeps fork from copying the dynamic loader's lock while the tracer holds it. glibc does not reset
 * that lock in the child, whose first dlopen would hang. */
#ifndef CUWHY_TRACER_LOADER_GUARD_H
#define CUWHY_TRACER_LOADER_GUARD_H

#include <stdbool.h>

void loader_guard_set_up(void);

/* Around whatever walks the loaded modules, as unwinding does. False while a thread is forking:
 * do without, and do not leave. */
bool loader_guard_enter(void);
void loader_guard_leave(void);

#endif
