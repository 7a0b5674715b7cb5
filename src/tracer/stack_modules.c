#include "tracer/stack_modules.h"

#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

/* The loader has no name for the program itself. */
static char program_path[PATH_MAX];

void modules_init(void)
{
    /* Under `ld.so PROGRAM` the kernel has loaded no interpreter, and /proc names the loader. */
    if (getauxval(AT_BASE) && readlink("/proc/self/exe", program_path, PATH_MAX - 1) > 0)
        return;
    const char *started_as = (const char *)getauxval(AT_EXECFN);
    if (!started_as || !realpath(started_as, program_path))
        program_path[0] = '\0';
}

static size_t round_up(size_t size, size_t alignment)
{
    return (size + alignment - 1) & ~(alignment - 1);
}

static void find_build_id(const ElfW(Phdr) * segment, struct loaded_module *module)
{
    const uint8_t *notes = (const uint8_t *)(module->bias + segment->p_vaddr);
    size_t alignment = segment->p_align == 8 ? 8 : 4;
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment->p_filesz;) {
        ElfW(Nhdr) note;
        memcpy(&note, notes + at, sizeof note);
        size_t name = at + sizeof note;
        size_t value = round_up(name + note.n_namesz, alignment);
        if (value + note.n_descsz > segment->p_filesz)
            return;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
            memcmp(notes + name, "GNU", 4) == 0) {
            module->build_id = notes + value;
            module->build_id_size = note.n_descsz;
            return;
        }
        at = round_up(value + note.n_descsz, alignment);
    }
}

/* The loaded segment that holds `address`, or an empty range. */
static struct address_range segment_at(const struct dl_phdr_info *info, uintptr_t address)
{
    for (int i = 0; i < info->dlpi_phnum; i++) {
        uintptr_t start = info->dlpi_addr + info->dlpi_phdr[i].p_vaddr;
        struct address_range range = {start, start + info->dlpi_phdr[i].p_memsz};
        if (info->dlpi_phdr[i].p_type == PT_LOAD && range_holds(range, address))
            return range;
    }
    return (struct address_range){0};
}

struct search {
    uintptr_t address;
    struct loaded_module *module;
};

static int visit_module(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)size;
    struct search *search = argument;
    struct address_range segment = segment_at(info, search->address);
    if (!segment.end)
        return 0;
    *search->module = (struct loaded_module){
        .segment = segment,
        .bias = info->dlpi_addr,
        .path = info->dlpi_name[0] ? info->dlpi_name : program_path,
    };
    for (int i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *notes = &info->dlpi_phdr[i];
        /* Tools that patch libraries can leave notes outside what is mapped. */
        if (notes->p_type == PT_NOTE &&
            range_holds(segment_at(info, info->dlpi_addr + notes->p_vaddr),
                        info->dlpi_addr + notes->p_vaddr + notes->p_filesz - 1))
            find_build_id(notes, search->module);
    }
    return 1;
}

bool module_find(uintptr_t address, struct loaded_module *module)
{
    struct search search = {address, module};
    return dl_iterate_phdr(visit_module, &search) != 0;
}

struct address_range module_range_at(const void *address)
{
    struct loaded_module module = {0};
    module_find((uintptr_t)address, &module);
    return module.segment;
}

static int read_unloaded(struct dl_phdr_info *info, size_t size, void *count)
{
    (void)size;
    *(uint64_t *)count = info->dlpi_subs;
    return 1;
}

uint64_t modules_unloaded(void)
{
    uint64_t count = 0;
    dl_iterate_phdr(read_unloaded, &count);
    return count;
}
