#include "base/map.h"

#include "base/hash.h"
#include "base/memory.h"

static size_t home_of(const struct map *map, uint64_t key)
{
    return hash_mix(0, key) & (map->capacity - 1);
}

static struct map_entry *probe(const struct map *map, uint64_t key)
{
    size_t index = home_of(map, key);
    while (map->entries[index].value && map->entries[index].key != key)
        index = (index + 1) & (map->capacity - 1);
    return &map->entries[index];
}

int64_t map_get(const struct map *map, uint64_t key)
{
    return map->capacity ? probe(map, key)->value : 0;
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : 16;
    map->entries = xcalloc(map->capacity, sizeof *map->entries);
    MAP_EACH (entry, &old)
        *probe(map, entry->key) = *entry;
    free(old.entries);
}

/* Moves later entries back into the hole, so that no probe sequence is cut by it. */
static void remove_at(struct map *map, size_t hole)
{
    size_t mask = map->capacity - 1;
    for (size_t next = (hole + 1) & mask; map->entries[next].value; next = (next + 1) & mask) {
        size_t home = home_of(map, map->entries[next].key);
        if (((next - home) & mask) >= ((next - hole) & mask)) {
            map->entries[hole] = map->entries[next];
            hole = next;
        }
    }
    map->entries[hole].value = 0;
    map->count--;
}

void map_put(struct map *map, uint64_t key, int64_t value)
{
    if (map->count * 2 >= map->capacity)
        grow(map);
    struct map_entry *entry = probe(map, key);
    if (value) {
        map->count += !entry->value;
        *entry = (struct map_entry){key, value};
    } else if (entry->value) {
        remove_at(map, (size_t)(entry - map->entries));
    }
}

void map_free(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}

struct map_entry *map_next(const struct map *map, struct map_entry *entry)
{
    for (size_t i = entry ? (size_t)(entry - map->entries) + 1 : 0; i < map->capacity; i++)
        if (map->entries[i].value)
            return &map->entries[i];
    return NULL;
}
