/* Hands statistics to a caller whose struct may be older or newer than ours. */
#ifndef CUWHY_POOL_STATS_H
#define CUWHY_POOL_STATS_H

#include <cuwhy/pool.h>
#include <stdbool.h>
#include <string.h>

/* Fields that only the caller knows read zero. */
static inline bool stats_deliver(struct cuwhy_pool_stats ours, struct cuwhy_pool_stats *theirs)
{
    if (!theirs || theirs->struct_size < sizeof theirs->struct_size)
        return false;
    ours.struct_size = theirs->struct_size;
    memset(theirs, 0, ours.struct_size);
    memcpy(theirs, &ours, ours.struct_size < sizeof ours ? ours.struct_size : sizeof ours);
    return true;
}

#endif
