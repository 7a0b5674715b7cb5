/* One screen of `cuwhy top`. */
#ifndef CUWHY_RENDER_PULSE_H
#define CUWHY_RENDER_PULSE_H

#include <stdio.h>

#include "analyse/pulse.h"

void pulse_print(const struct trace *trace, const struct pulse *pulse, size_t most_threads,
                 FILE *out);

#endif
