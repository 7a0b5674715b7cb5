/* Records the statistics of cuwhy's pool and swap libraries, if the program has loaded them. */
#ifndef CUWHY_TRACER_POOL_SAMPLES_H
#define CUWHY_TRACER_POOL_SAMPLES_H

#include <stdbool.h>

/* From the tracer's own thread. It looks for the libraries every so often, and if `is_last`. */
void pool_samples_take(bool is_last);

#endif
