/* A two-level segregated-fit heap of address ranges. It never touches the memory that it hands out,
 * and knows nothing of CUDA or of locks.
 *
 * A slab (one driver allocation) is a chain of nodes in address order, beginning with a node for
 * the slab itself. Its blocks may belong to several heaps. Where two heaps meet there is a seam
 * node, whose `below` only the lower heap writes and whose `above` only the upper one does. So
 * heaps can split and merge their blocks at the same time, each under its own lock. */
#ifndef CUWHY_POOL_HEAP_H
#define CUWHY_POOL_HEAP_H

#include <cuwhy/pool.h>
#include <stdbool.h>

#include "pool/spin.h"
#include "pool/table.h"

enum {
    HEAP_CLASS_BITS = 5,
    HEAP_CLASSES = 1 << HEAP_CLASS_BITS, /* in each level; a level is a power of two */
    HEAP_LEVELS = 36,
};

/* Larger than any memory, and within the last level. */
#define HEAP_MAX_BYTES (UINT64_C(1) << 47)

enum block_state {
    BLOCK_FREE,
    BLOCK_LIVE,
    BLOCK_PARKED, /* freed last, and not merged yet */
    BLOCK_SEAM,
    BLOCK_SLAB,
};

struct block {
    struct table_entry entry; /* the key is the address */
    uint64_t bytes;
    struct block *below, *above;
    union {
        struct { /* a free block's size class; a slab's list */
            struct block *previous, *next;
        };
        struct { /* a seam */
            struct heap *heap_below, *heap_above;
        };
    };
    enum block_state state;
};

/* Zero is an empty one. */
struct heap {
    /* A loop that frees and allocates one size gets this back, with no merging and splitting. Any
     * other request merges it first, so it never adds to fragmentation. */
    struct block *parked;
    gauge live_bytes;
    gauge owned_bytes; /* live and free */
    struct table live;
    struct block *spare_nodes;
    unsigned spare_count;
    uint64_t level_map;
    uint32_t class_maps[HEAP_LEVELS];
    struct block *classes[HEAP_LEVELS][HEAP_CLASSES];
};

/* Sizes are multiples of CUWHY_POOL_ALIGNMENT, from that up to HEAP_MAX_BYTES. */

/* In constant time. NULL if no block was found, though heap_fit may still find one. */
struct block *heap_alloc(struct heap *heap, uint64_t bytes);
/* A free block of at least `bytes`; NULL only if there is none. */
struct block *heap_fit(struct heap *heap, uint64_t bytes);
/* Makes the start of a free block live. */
void heap_claim(struct heap *heap, struct block *block, uint64_t bytes);
/* A free block of the highest size class in use, or NULL. */
struct block *heap_largest(struct heap *heap);

static inline struct block *heap_find_live(struct heap *heap, uint64_t address)
{
    struct block *block = (struct block *)table_find(&heap->live, address);
    return block && block->state == BLOCK_LIVE ? block : NULL;
}

void heap_free(struct heap *heap, struct block *block);

/* Hands a live or free block to another heap; a free one may be merged away. The caller excludes
 * the users of both heaps, and every other move. False if the host is out of memory. */
bool heap_move(struct heap *from, struct heap *to, struct block *block);

/* Returns the slab's node, or NULL if the host is out of memory. The unaligned ends go unused. */
struct block *heap_add_slab(struct heap *heap, uint64_t address, uint64_t bytes);
/* A slab that is one free block of this heap, the largest class first; or NULL. */
struct block *heap_unused_slab(struct heap *heap);
/* Takes such a slab out of the heap. */
void heap_remove_slab(struct heap *heap, struct block *slab);
/* Frees the nodes of a slab that was removed, or whose heaps will not be used again. */
void heap_destroy_slab(struct block *slab);
void heap_destroy(struct heap *heap);

#endif
