/* The first pass's account of a trace, apart from the rules: how busy each thread and GPU was, and
 * from that the phases' ends and where the wall time went. */
#ifndef CUWHY_ANALYSE_SURVEY_H
#define CUWHY_ANALYSE_SURVEY_H

#include "analyse/steps.h"

struct survey;

struct survey *survey_open(struct study *study);
/* An op_observer, whose context is the survey. */
void survey_add_op(void *context, const struct op_row *op, const struct gap_row *gap);
void survey_add(struct survey *survey, const struct step *step);
/* Completes the study's processes, fills the report's times, slices and kernels, and frees the
 * survey. */
void survey_finish(struct survey *survey);

#endif
