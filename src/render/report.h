/* Prints a report, for people or as JSON. */
#ifndef CUWHY_RENDER_REPORT_H
#define CUWHY_RENDER_REPORT_H

#include <stdio.h>

#include "analyse/report.h"

/* Analyses the trace and prints the text form, with a progress line if that takes long. */
bool report_print_trace(const struct trace *trace, FILE *out, struct error *error);

/* In colour if `out` is a terminal that wants it. */
void report_print_text(const struct trace *trace, const struct report *report, FILE *out);
void report_print_json(const struct trace *trace, const struct report *report, FILE *out);

#endif
