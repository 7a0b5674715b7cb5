/* Keeps CUPTI in step with the recording's state, and runs the tracer's one thread, which flushes
 * CUPTI's buffers. */
#ifndef CUWHY_TRACER_CAPTURE_H
#define CUWHY_TRACER_CAPTURE_H

#include "base/error.h"
#include "spool/layout.h"

/* With CUPTI subscribed and the tracer attached. */
bool capture_set_up(struct error *error);

/* Moves the whole recording on to `state`. In this process it holds from the next call. */
void capture_request(enum capture_state state);
/* Follows the recording's state, in a process that has not started CUDA and so has no thread. */
void capture_follow(void);

#endif
