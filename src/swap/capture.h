/* Keeps the swap out of the way of stream capture. While any stream is being captured every call
 * goes to the driver, which then fails or allows it just as it would have. */
#ifndef CUWHY_SWAP_CAPTURE_H
#define CUWHY_SWAP_CAPTURE_H

#include "cuda/driver.h"

bool capture_under_way(void);

/* Waiting for a context spoils its captures. If this is true, none begins before capture_allow. */
bool capture_hold_off(void);
void capture_allow(void);

/* Around the call that begins a capture. The second returns its argument. */
void capture_beginning(void);
CUresult capture_begun(CUresult result);

/* A call to end a capture may fail and end it, or fail and not: ask before and after. */
bool capture_is_on(const struct driver *driver, CUstream stream);
void capture_ended(void);

#endif
