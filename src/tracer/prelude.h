/* Puts a runtime call back together.
 *
 * The runtime starts the driver, and loads a module on first use, before CUPTI reports that the
 * program's call has begun. That work arrives as driver calls of their own, which the program never
 * made. So each is recorded as provisional, and the call that follows at once on the same thread
 * takes over its start time and its row. */
#ifndef CUWHY_TRACER_PRELUDE_H
#define CUWHY_TRACER_PRELUDE_H

#include "tracer/api_table.h"

enum prelude_stage {
    PRELUDE_NONE,
    PRELUDE_AFTER_INIT, /* cuInit: the runtime's, or the program's own */
    PRELUDE_RUNTIME,    /* certainly the runtime's */
};

struct prelude {
    enum prelude_stage stage;
};

enum prelude_step {
    STEP_NEW_CALL,
    STEP_CONTINUE, /* more of the prelude */
    STEP_ADOPT,    /* the call that the prelude was for */
};

/* Whether a call that begins `gap_ns` after the thread's last one ended would be adopted. */
bool prelude_awaits(const struct prelude *prelude, unsigned api, int64_t gap_ns);

/* For each call that is not inside another. Afterwards, any stage but PRELUDE_NONE means that this
 * call is provisional. */
enum prelude_step prelude_enter(struct prelude *prelude, unsigned api, const void *parameters,
                                int64_t gap_ns);

#endif
