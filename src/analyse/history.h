/* Fills in what a step owes to the steps before it. */
#ifndef CUWHY_ANALYSE_HISTORY_H
#define CUWHY_ANALYSE_HISTORY_H

#include "analyse/steps.h"

struct history;

struct history *history_open(const struct study *study);
void history_close(struct history *history);
/* `step` has its call, budget and work, and zeros for the rest. */
void history_complete(struct history *history, struct step *step);

#endif
