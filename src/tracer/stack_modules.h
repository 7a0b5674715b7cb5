/* Finds the loaded module that holds an address, and what identifies its file. */
#ifndef CUWHY_TRACER_STACK_MODULES_H
#define CUWHY_TRACER_STACK_MODULES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct address_range {
    uintptr_t start;
    uintptr_t end;
};

static inline bool range_holds(struct address_range range, uintptr_t address)
{
    return address >= range.start && address < range.end;
}

/* The pointers are good while the module stays loaded, as one with a frame on the stack does. */
struct loaded_module {
    struct address_range segment; /* the one that holds the address */
    uintptr_t bias;               /* loaded address minus the ELF file's address */
    const char *path;             /* as it was loaded, so perhaps relative */
    const uint8_t *build_id;
    size_t build_id_size;
};

void modules_init(void);
bool module_find(uintptr_t address, struct loaded_module *module);
/* The segment that holds `address`, or an empty range. */
struct address_range module_range_at(const void *address);
/* How many modules this process has unloaded so far. */
uint64_t modules_unloaded(void);

#endif
