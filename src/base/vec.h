/* Growable arrays. `VEC(int) numbers = {0};` is an empty one. The macros take a pointer to it. */
#ifndef CUWHY_BASE_VEC_H
#define CUWHY_BASE_VEC_H

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                      \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

/* Returns `items` with room for `wanted`, and updates `capacity`. */
void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
    __attribute__((returns_nonnull));

static inline void *vec_with_room(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    return items && wanted <= *capacity ? items : vec_grow(items, capacity, wanted, item_size);
}

#define VEC_RESERVE(vec, wanted)                                                                   \
    ((vec)->items = vec_with_room((vec)->items, &(vec)->capacity, (wanted), sizeof *(vec)->items))

#define VEC_PUSH(vec, ...)                                                                         \
    (VEC_RESERVE((vec), (vec)->count + 1), (vec)->items[(vec)->count] = (__VA_ARGS__),             \
     (void)(vec)->count++)

/* Makes `index` valid, adding zeroed items as needed, and is a pointer to that item. */
#define VEC_AT(vec, index)                                                                         \
    ((size_t)(index) < (vec)->count                                                                \
         ? (void)0                                                                                 \
         : (VEC_RESERVE((vec), (size_t)(index) + 1),                                               \
            memset((vec)->items + (vec)->count, 0,                                                 \
                   ((size_t)(index) + 1 - (vec)->count) * sizeof *(vec)->items),                   \
            (void)((vec)->count = (size_t)(index) + 1)),                                           \
     &(vec)->items[(index)])

#define VEC_LAST(vec) (&(vec)->items[(vec)->count - 1])

#define VEC_DROP_FRONT(vec, dropped)                                                               \
    ((dropped) ? (memmove((vec)->items, (vec)->items + (dropped),                                  \
                          ((vec)->count - (dropped)) * sizeof *(vec)->items),                      \
                  (void)((vec)->count -= (dropped)))                                               \
               : (void)0)

#define VEC_SORT(vec, compare)                                                                     \
    ((vec)->count > 1 ? qsort((vec)->items, (vec)->count, sizeof *(vec)->items, (compare))         \
                      : (void)0)

#define VEC_FREE(vec) (free((vec)->items), (void)memset((vec), 0, sizeof *(vec)))

/* `item` points at each item in turn. */
#define VEC_EACH(item, vec)                                                                        \
    for (__typeof__ (&*(vec)->items)(item) = (vec)->items;                                         \
         (item) && (item) < (vec)->items + (vec)->count; (item)++)

#endif
