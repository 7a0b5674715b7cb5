// The stages of frame_loop's pipeline. Each takes the time it is told to, and updates one word.
#include "device.cuh"

#define STAGE(name, salt)                                                                          \
    extern "C" __global__ void name(unsigned *state, unsigned duration_us)                         \
    {                                                                                              \
        busy_for_us(duration_us);                                                                  \
        *state = mix(*state, salt);                                                                \
    }

STAGE(demosaic, 1)
STAGE(downsample, 2)
STAGE(find_corners, 3)
STAGE(track_features, 4)
STAGE(refine_pose, 5)
STAGE(draw_overlay, 6)
