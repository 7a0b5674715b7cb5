/* The duties of api_table.h: what the rare calls that set things up mean for the trace. `thread` is
 * NULL when nothing is being captured. */
#ifndef CUWHY_TRACER_SETUP_CALLS_H
#define CUWHY_TRACER_SETUP_CALLS_H

#include <cupti.h>

#include "tracer/thread.h"

void setup_calls_enter(struct thread *thread, unsigned api, const CUpti_CallbackData *data);
void setup_calls_exit(struct thread *thread, unsigned api, const CUpti_CallbackData *data);
/* Once the call is recorded. */
void setup_calls_after(unsigned api);

/* Whether any stream of the process is being captured into a graph. */
bool setup_calls_any_capture(void);

/* For CUPTI's report that it has given up. */
void setup_calls_cupti_failed(const void *data);

#endif
