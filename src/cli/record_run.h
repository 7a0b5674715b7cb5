/* One run of `cuwhy record`: the program, the collector beside it, and the report after it. */
#ifndef CUWHY_CLI_RECORD_RUN_H
#define CUWHY_CLI_RECORD_RUN_H

#include "spool/options.h"

struct record_request {
    char **command;
    struct options options;
    char output[PATH_MAX];
};

/* Returns the status to exit with, and gives the signal that ended the program, if one did. */
int record_run(const struct record_request *request, int *fatal_signal);
/* Says why, and returns the status. */
int record_cannot_run(const char *program, int failure);
/* So that a shell sees what it would have seen of the program. Returns only in PID 1. */
void record_die_of(int number);

#endif
