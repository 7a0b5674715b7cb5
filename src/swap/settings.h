/* The swap's options, read once from the environment. */
#ifndef CUWHY_SWAP_SETTINGS_H
#define CUWHY_SWAP_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

enum {
    NO_FILL = -1,
    LIMIT_BY_DEVICE = -1
};

struct settings {
    int64_t limit_bytes; /* of each context's cache */
    bool wait;           /* a free of device memory waits for the GPU */
    bool round_sizes;
    int fill_byte;
};

/* A bad value is reported on stderr, and switches pooling off. */
const struct settings *settings_get(void);

#endif
