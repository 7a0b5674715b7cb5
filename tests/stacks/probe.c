#include "stacks/probe.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/util.h"
#include "tracer/stack.h"

__attribute__((constructor)) static void start(void)
{
    const char *problem = stack_init();
    if (problem)
        fprintf(stderr, "%s\n", problem);
}

EXPORT void probe(const char *name)
{
    static _Thread_local struct stack stack;
    static _Thread_local char record[STACK_RECORD_MAX];
    uint64_t hash = stack_capture(&stack);
    size_t size = stack_encode(&stack, record, sizeof record);

    FILE *file = fopen(name, "wb");
    if (!file || fwrite(record, 1, size, file) != size || fclose(file) != 0)
        abort();
    printf("%s %" PRIx64 "\n", name, hash);
    fflush(stdout);
}
