/* Measures the driver's lock waits, and its time in the kernel.
 *
 * Each lock is tried first, and a wait is timed only when that fails. While anyone waits, whoever
 * lets go of that lock records the release. The releases inside a wait cut it into parts, each
 * ending with its holder letting go; so a lock that nobody waits for costs no clock reading. */
#ifndef CUWHY_TRACER_LOCK_WATCH_H
#define CUWHY_TRACER_LOCK_WATCH_H

#include <stdbool.h>

/* False if libcuda does not import the lock functions in a way that can be redirected. */
bool lock_watch_install(void);

#endif
