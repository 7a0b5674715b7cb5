/* Starts `cuwhy collect` for a program that runs under bare injection. */
#ifndef CUWHY_TRACER_START_COLLECTOR_H
#define CUWHY_TRACER_START_COLLECTOR_H

#include <stdint.h>

#include "base/error.h"

/* The caller holds the gate. Returns when the collector has made `output`, or said why it cannot.
 * The collector is no child of the program's, and holds none of its descriptors. */
bool start_collector(const char *output, int64_t origin_ns, struct error *error);

#endif
