/* Models of programs with a known fault, each with a fixed form, and of healthy ones. */
#ifndef CUWHY_TESTS_FINDINGS_PROGRAMS_H
#define CUWHY_TESTS_FINDINGS_PROGRAMS_H

#include "unit/builder.h"

struct program {
    const char *name;
    void (*step)(struct builder *b, int number, bool fixed);
    const char *verdict;
    const char *rule; /* of the first finding; NULL for a healthy program */
    int line;         /* of its culprit, or 0 */
    const char *fix;  /* a part of its fix */
};

#define PROGRAM_STEPS 300

/* Ends with a null name. */
extern const struct program programs[];

/* Aborts if there is none. */
const struct program *program_named(const char *name);
/* Starts CUDA, as each program does first. */
struct builder *program_start(const char *path);
struct trace *program_run(const struct program *program, bool fixed, int steps, const char *path);

#endif
