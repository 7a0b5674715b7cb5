/* Writes the trace of a model program, for the tests of whole commands and for bench/scale. */
#include <stdio.h>

#include "findings/programs.h"

int main(int argc, char **argv)
{
    if (argc < 4 || argc > 5) {
        fputs("usage: write_trace FILE PROGRAM slow|fixed [STEPS]\n", stderr);
        return 2;
    }
    int steps = argc > 4 ? (int)strtol(argv[4], NULL, 10) : PROGRAM_STEPS;
    trace_close(program_run(program_named(argv[2]), strcmp(argv[3], "fixed") == 0, steps, argv[1]));
    return 0;
}
