#include "pool/heap.h"

#include <stdlib.h>

enum {
    CACHE_LINE_BYTES = 64,
    /* Blocks flow from one heap to another for ever when one stream allocates and another frees. */
    MAX_SPARE_NODES = 256,
    /* How much of its own class a request looks at before it takes a larger one. */
    QUICK_LOOKS = 4,
};

_Static_assert(sizeof(struct block) <= CACHE_LINE_BYTES, "a node has a cache line to itself");

static struct block *new_node(struct heap *heap)
{
    struct block *node = heap->spare_nodes;
    if (!node)
        return aligned_alloc(CACHE_LINE_BYTES, CACHE_LINE_BYTES);
    heap->spare_nodes = node->next;
    heap->spare_count--;
    return node;
}

static void drop_node(struct heap *heap, struct block *node)
{
    if (!node || heap->spare_count == MAX_SPARE_NODES) {
        free(node);
        return;
    }
    node->next = heap->spare_nodes;
    heap->spare_nodes = node;
    heap->spare_count++;
}

static void chain_above(struct block *lower, struct block *node)
{
    node->below = lower;
    node->above = lower->above;
    if (node->above)
        node->above->below = node;
    lower->above = node;
}

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): it takes a block to be its own neighbour */
static void unchain(struct heap *heap, struct block *node)
{
    node->below->above = node->above;
    if (node->above)
        node->above->below = node->below;
    drop_node(heap, node);
}

struct size_class {
    unsigned level, index;
};

static unsigned top_bit(uint64_t bits)
{
    return 63 - (unsigned)__builtin_clzll(bits);
}

static struct size_class class_of(uint64_t bytes)
{
    uint64_t units = bytes / CUWHY_POOL_ALIGNMENT;
    if (units < HEAP_CLASSES)
        return (struct size_class){0, (unsigned)units};
    unsigned shift = top_bit(units) - HEAP_CLASS_BITS;
    return (struct size_class){shift + 1, (unsigned)(units >> shift) - HEAP_CLASSES};
}

static void list(struct heap *heap, struct block *block)
{
    struct size_class class = class_of(block->bytes);
    struct block **head = &heap->classes[class.level][class.index];
    block->state = BLOCK_FREE;
    block->previous = NULL;
    block->next = *head;
    if (*head)
        (*head)->previous = block;
    *head = block;
    heap->class_maps[class.level] |= UINT32_C(1) << class.index;
    heap->level_map |= UINT64_C(1) << class.level;
}

static void unlist(struct heap *heap, struct block *block)
{
    if (block->next)
        block->next->previous = block->previous;
    if (block->previous) {
        block->previous->next = block->next;
        return;
    }
    struct size_class class = class_of(block->bytes);
    heap->classes[class.level][class.index] = block->next;
    if (!block->next && !(heap->class_maps[class.level] &= ~(UINT32_C(1) << class.index)))
        heap->level_map &= ~(UINT64_C(1) << class.level);
}

static void merge_and_list(struct heap *heap, struct block *block)
{
    struct block *above = block->above;
    struct block *below = block->below;
    if (above && above->state == BLOCK_FREE) {
        unlist(heap, above);
        block->bytes += above->bytes;
        unchain(heap, above);
    }
    if (below->state == BLOCK_FREE) {
        unlist(heap, below);
        below->bytes += block->bytes;
        unchain(heap, block);
        block = below;
    }
    list(heap, block);
}

/* NOLINTEND(clang-analyzer-unix.Malloc) */

static void merge_parked(struct heap *heap)
{
    struct block *block = heap->parked;
    if (!block)
        return;
    heap->parked = NULL;
    table_remove(&heap->live, &block->entry);
    merge_and_list(heap, block);
}

/* The request's own class holds blocks both smaller and larger than it; every higher class fits. */
static struct block *search(struct heap *heap, uint64_t bytes, size_t looks)
{
    merge_parked(heap);
    struct size_class class = class_of(bytes);
    struct block *best = NULL;
    for (struct block *block = heap->classes[class.level][class.index]; block && looks--;
         block = block->next)
        if (block->bytes >= bytes && (!best || block->bytes < best->bytes))
            best = block;
    if (best)
        return best;
    uint32_t classes = heap->class_maps[class.level] & (~UINT32_C(1) << class.index);
    if (!classes) {
        uint64_t levels = heap->level_map & (~UINT64_C(1) << class.level);
        if (!levels)
            return NULL;
        class.level = (unsigned)__builtin_ctzll(levels);
        classes = heap->class_maps[class.level];
    }
    return heap->classes[class.level][__builtin_ctz(classes)];
}

struct block *heap_fit(struct heap *heap, uint64_t bytes)
{
    return search(heap, bytes, SIZE_MAX);
}

struct block *heap_largest(struct heap *heap)
{
    merge_parked(heap);
    if (!heap->level_map)
        return NULL;
    unsigned level = top_bit(heap->level_map);
    return heap->classes[level][top_bit(heap->class_maps[level])];
}

static void make_live(struct heap *heap, struct block *block)
{
    block->state = BLOCK_LIVE;
    gauge_add(&heap->live_bytes, block->bytes);
}

void heap_claim(struct heap *heap, struct block *block, uint64_t bytes)
{
    unlist(heap, block);
    /* With no node for the rest, the caller gets the whole block. */
    struct block *rest = block->bytes > bytes ? new_node(heap) : NULL;
    if (rest) {
        rest->entry.key = block->entry.key + bytes;
        rest->bytes = block->bytes - bytes;
        block->bytes = bytes;
        chain_above(block, rest);
        list(heap, rest);
    }
    table_add(&heap->live, &block->entry);
    make_live(heap, block);
}

struct block *heap_alloc(struct heap *heap, uint64_t bytes)
{
    struct block *block = heap->parked;
    if (block && block->bytes == bytes) {
        heap->parked = NULL;
        make_live(heap, block);
        return block;
    }
    block = search(heap, bytes, QUICK_LOOKS);
    if (block)
        heap_claim(heap, block, bytes);
    return block;
}

void heap_free(struct heap *heap, struct block *block)
{
    merge_parked(heap);
    gauge_subtract(&heap->live_bytes, block->bytes);
    block->state = BLOCK_PARKED;
    heap->parked = block;
}

/* Puts `seam` above `lower`, between two blocks of `heap`. */
static void add_seam(struct heap *heap, struct block *lower, struct block *seam)
{
    *seam = (struct block){.state = BLOCK_SEAM, .heap_below = heap, .heap_above = heap};
    chain_above(lower, seam);
}

static bool is_block(const struct block *node)
{
    return node && node->state != BLOCK_SEAM && node->state != BLOCK_SLAB;
}

/* Leaves only seams and the slab's ends next to `block`. */
static bool fence_off(struct heap *heap, struct block *block)
{
    bool needs_lower = is_block(block->below);
    bool needs_upper = is_block(block->above);
    struct block *lower = needs_lower ? new_node(heap) : NULL;
    struct block *upper = needs_upper ? new_node(heap) : NULL;
    if ((needs_lower && !lower) || (needs_upper && !upper)) {
        drop_node(heap, lower);
        drop_node(heap, upper);
        return false;
    }
    if (lower)
        add_seam(heap, block->below, lower);
    if (upper)
        add_seam(heap, block, upper);
    return true;
}

/* Marks the seams of a fenced-off block as `heap`'s, and drops those with `heap` on both sides. */
static void join(struct heap *heap, struct block *block)
{
    struct block *lower = block->below;
    struct block *upper = block->above;
    if (lower->state == BLOCK_SEAM) {
        lower->heap_above = heap;
        if (lower->heap_below == heap)
            unchain(heap, lower);
    }
    if (upper) {
        upper->heap_below = heap;
        if (upper->heap_above == heap)
            unchain(heap, upper);
    }
}

bool heap_move(struct heap *from, struct heap *to, struct block *block)
{
    if (!fence_off(from, block))
        return false;
    join(to, block);
    gauge_subtract(&from->owned_bytes, block->bytes);
    gauge_add(&to->owned_bytes, block->bytes);
    if (block->state == BLOCK_FREE) {
        unlist(from, block);
        merge_and_list(to, block);
        return true;
    }
    table_remove(&from->live, &block->entry);
    gauge_subtract(&from->live_bytes, block->bytes);
    table_add(&to->live, &block->entry);
    make_live(to, block);
    return true;
}

struct block *heap_add_slab(struct heap *heap, uint64_t address, uint64_t bytes)
{
    struct block *slab = new_node(heap);
    struct block *block = new_node(heap);
    if (!slab || !block) {
        drop_node(heap, slab);
        drop_node(heap, block);
        return NULL;
    }
    const uint64_t mask = CUWHY_POOL_ALIGNMENT - 1;
    uint64_t start = (address + mask) & ~mask;
    *slab = (struct block){.entry.key = address, .bytes = bytes, .state = BLOCK_SLAB};
    *block = (struct block){.entry.key = start, .bytes = ((address + bytes) & ~mask) - start};
    chain_above(slab, block);
    list(heap, block);
    gauge_add(&heap->owned_bytes, block->bytes);
    return slab;
}

struct block *heap_unused_slab(struct heap *heap)
{
    merge_parked(heap);
    for (unsigned level = HEAP_LEVELS; level--;)
        for (unsigned index = heap->class_maps[level] ? HEAP_CLASSES : 0; index--;)
            for (struct block *block = heap->classes[level][index]; block; block = block->next)
                if (block->below->state == BLOCK_SLAB && !block->above)
                    return block->below;
    return NULL;
}

void heap_remove_slab(struct heap *heap, struct block *slab)
{
    unlist(heap, slab->above);
    gauge_subtract(&heap->owned_bytes, slab->above->bytes);
}

void heap_destroy_slab(struct block *slab)
{
    for (struct block *node = slab, *above; node; node = above) {
        above = node->above;
        free(node);
    }
}

void heap_destroy(struct heap *heap)
{
    while (heap->spare_nodes)
        free(new_node(heap));
    table_free(&heap->live);
}
