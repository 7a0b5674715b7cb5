/* The least use of a GPU that shows whether tracing works. It needs no CUDA header. */
#ifndef CUWHY_CUDA_PROBE_H
#define CUWHY_CUDA_PROBE_H

#include "base/error.h"

/* Starts the driver, makes a context on the first GPU, and fills a little memory there. */
bool probe_gpu(struct error *error);

#endif
