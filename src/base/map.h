/* A hash map from any 64-bit key to a non-zero 64-bit value. `{0}` is an empty one. */
#ifndef CUWHY_BASE_MAP_H
#define CUWHY_BASE_MAP_H

#include <stddef.h>
#include <stdint.h>

struct map_entry {
    uint64_t key;
    int64_t value; /* 0 marks a free entry */
};

struct map {
    struct map_entry *entries;
    size_t capacity; /* 0 or a power of two */
    size_t count;
};

/* 0 if absent. */
int64_t map_get(const struct map *map, uint64_t key);
/* A value of 0 removes the key. */
void map_put(struct map *map, uint64_t key, int64_t value);
void map_free(struct map *map);

/* The entry in use that follows `entry` (NULL: the first), or NULL. */
struct map_entry *map_next(const struct map *map, struct map_entry *entry);

#define MAP_EACH(entry, map)                                                                       \
    for (struct map_entry * (entry) = map_next((map), NULL); (entry);                              \
         (entry) = map_next((map), (entry)))

#endif
