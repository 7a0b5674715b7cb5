#include "swap/capture.h"

#include "pool/spin.h"

/* Each side raises its own count before it reads the other's, so they cannot both go ahead. A
 * capture whose end is never seen leaves pooling off, which is safe. */
static atomic_uint captures;
static atomic_uint holders;

bool capture_under_way(void)
{
    return captures > 0;
}

bool capture_hold_off(void)
{
    holders++;
    if (!capture_under_way())
        return true;
    holders--;
    return false;
}

void capture_allow(void)
{
    holders--;
}

void capture_beginning(void)
{
    captures++;
    for (unsigned turn = 0; holders > 0; turn++)
        spin_pause(turn);
}

CUresult capture_begun(CUresult result)
{
    if (result != CUDA_SUCCESS)
        capture_ended();
    return result;
}

bool capture_is_on(const struct driver *driver, CUstream stream)
{
    CUstreamCaptureStatus status;
    return driver && driver->stream_capturing(stream, &status) == CUDA_SUCCESS &&
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

void capture_ended(void)
{
    captures--;
}
