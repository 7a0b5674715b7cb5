/* The traced process's side of a spool. Nothing here blocks, or changes errno after creation: a
 * record that finds no room is dropped and counted. */
#ifndef CUWHY_SPOOL_APPEND_H
#define CUWHY_SPOOL_APPEND_H

#include <string.h>
#include <sys/types.h>

#include "base/error.h"
#include "spool/layout.h"

struct spool {
    struct spool_header *header;
    /* Carries a POSIX lock, which tells the collector that this image is alive: a child does not
     * inherit it, and it ends at exec. */
    int fd;
    ino_t inode;
    dev_t device;
    _Atomic int64_t full_until_ns; /* no search for a chunk before this */
};

/* One thread's way into the spool. */
struct lane {
    struct spool *spool;
    struct chunk *chunk;
    char *data;
    uint32_t used, room;
    uint32_t kind, thread;
};

/* Makes the file, which the collector does not see before spool_publish(). */
bool spool_create(struct spool *spool, const char *folder, struct error *error);
bool spool_publish(struct spool *spool, const char *folder, struct error *error);
/* Lets go of the file and leaves it as it is, as a forked child must. */
void spool_forget(struct spool *spool);
/* False if the program has closed the descriptor. */
bool spool_is_open(const struct spool *spool);
/* Reserves memory ahead of need, so that the program's threads seldom have to. */
void spool_top_up(struct spool *spool);

static inline void spool_count_loss(struct spool *spool, enum spool_loss loss, uint64_t count)
{
    atomic_fetch_add_explicit(&spool->header->losses[loss], count, memory_order_relaxed);
}

bool lane_take_chunk(struct lane *lane);
void lane_close(struct lane *lane);

/* Room for a record of up to `size` bytes, or NULL. The caller counts the loss. */
static inline void *lane_reserve(struct lane *lane, size_t size)
{
    return size <= lane->room || lane_take_chunk(lane) ? lane->data + lane->used : NULL;
}

/* The collector read these lines last, so writing them has to take them from its core. Asked for
 * ahead of time, that happens while the driver works. */
static inline void lane_prepare(const struct lane *lane)
{
    const size_t line_bytes = 64;
    for (size_t ahead = line_bytes; ahead <= 2 * line_bytes && ahead < lane->room;
         ahead += line_bytes) {
#ifdef __x86_64__
        __asm__("prefetchw %0" : : "m"(lane->data[lane->used + ahead]));
#else
        __builtin_prefetch(&lane->data[lane->used + ahead], 1);
#endif
    }
}

static inline void lane_commit(struct lane *lane, enum record_type type, size_t size)
{
    struct record head = {type, (size + 7) & ~7U};
    memcpy(lane->data + lane->used, &head, sizeof head);
    lane->used += head.size;
    lane->room -= head.size;
    atomic_store_explicit(&lane->chunk->committed, lane->used, memory_order_release);
}

static inline bool lane_append(struct lane *lane, enum record_type type, const void *record,
                               size_t size)
{
    void *room = lane_reserve(lane, size);
    if (!room) {
        enum spool_loss loss = type == RECORD_CALL ? LOSS_CALLS
                               : type == RECORD_OP ? LOSS_GPU_OPS
                                                   : LOSS_OTHER_RECORDS;
        spool_count_loss(lane->spool, loss, 1);
        return false;
    }
    memcpy(room, record, size);
    lane_commit(lane, type, size);
    return true;
}

/* A record with two strings after it; NULL stands for "". */
bool lane_append_texts(struct lane *lane, enum record_type type, const void *record, size_t size,
                       const char *first, const char *second);

/* For the halves of a thread_slot, which only their own thread writes. */
static inline void slot_withdraw(_Atomic uint32_t *version)
{
    uint32_t seen = atomic_load_explicit(version, memory_order_relaxed);
    atomic_store_explicit(version, seen + (seen & 1), memory_order_release);
}

static inline void slot_publish(_Atomic uint32_t *version, void *half, const void *record,
                                size_t size)
{
    slot_withdraw(version);
    SPOOL_FENCE(memory_order_release);
    memcpy(half, record, size);
    atomic_store_explicit(version, atomic_load_explicit(version, memory_order_relaxed) + 1,
                          memory_order_release);
}

#endif
