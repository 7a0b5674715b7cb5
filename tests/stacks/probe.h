/* Stands where the tracer would, in the programs of the stack tests. */
#ifndef CUWHY_TESTS_STACKS_PROBE_H
#define CUWHY_TESTS_STACKS_PROBE_H

/* Writes the caller's stack record to the file `name`, and prints "NAME HASH". */
void probe(const char *name);

#endif
