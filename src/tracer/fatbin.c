/* NVIDIA documents only the wrapper. The other layouts are those of nvcc's output, against which
 * tests/stacks/nvcc.sh checks them. */
#include "tracer/fatbin.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/util.h"

#define WRAPPER_MAGIC 0x466243b1U
#define FATBIN_MAGIC 0xba55ed50U
#define ATTRIBUTES_SIZE_MAX 4096
#define TARGETS_MAX 64
#define ENTRIES_MAX 4096
#define PTX_HEAD_MAX 65536

struct wrapper {
    uint32_t magic;
    uint32_t version;
    uintptr_t fatbin;
};

struct fatbin_header {
    uint32_t magic;
    uint16_t version;
    uint16_t header_size;
    uint64_t entries_size;
};

struct fatbin_entry {
    uint16_t kind;
    uint16_t version;
    uint32_t header_size;
    uint64_t payload_size;
    uint32_t unused[3];
    uint32_t architecture;
    uint32_t name[2];
    uint64_t flags;
};

enum {
    ENTRY_PTX = 1,
    ENTRY_CUBIN = 2,
    ENTRY_ARCHITECTURE_SPECIFIC = 1 << 20,
    ENTRY_FAMILY_SPECIFIC = 1 << 21,
};

/* Cubins changed with ABI version 8. Newer ones say that they are architecture-specific in an
 * attribute of their compatibility section, no longer in the header's flags. */
enum {
    CUBIN_NEW_ABI = 8,
    CUBIN_OLD_SPECIFIC_FLAG = 0x800,
    CUBIN_NEW_SPECIFIC_FLAG = 0x8,
    CUBIN_COMPATIBILITY_SECTION = SHT_LOPROC + 0x86,
    CUBIN_SPECIFIC_ATTRIBUTE = 9,
    CUBIN_SIZED_FORMAT = 4,
};

struct target {
    bool is_ptx;
    uint32_t architecture;
    char suffix[2];
};

struct reader {
    int pipe[2];
    size_t target_count;
    struct target targets[TARGETS_MAX]; /* in order, each once */
};

/* Copies through a pipe, so that the kernel meets any fault. Unlike process_vm_readv, no sandbox
 * forbids that. The system call is made directly because sanitizers check write's argument. */
static bool read_memory(struct reader *reader, uintptr_t address, void *out, size_t size)
{
    long written = syscall(SYS_write, reader->pipe[1], address, size);
    return written > 0 && read(reader->pipe[0], out, size) == (ssize_t)size;
}

static int compare_targets(const struct target *a, const struct target *b)
{
    if (a->is_ptx != b->is_ptx)
        return COMPARE(a->is_ptx, b->is_ptx);
    if (a->architecture != b->architecture)
        return COMPARE(a->architecture, b->architecture);
    return COMPARE(a->suffix[0], b->suffix[0]);
}

static void add_target(struct reader *reader, bool is_ptx, unsigned long architecture, char suffix)
{
    if (architecture < 10 || architecture > 999 || reader->target_count == TARGETS_MAX)
        return;
    struct target target = {is_ptx, (uint32_t)architecture, {suffix}};
    struct target *place = reader->targets;
    struct target *end = reader->targets + reader->target_count;
    while (place < end && compare_targets(place, &target) < 0)
        place++;
    if (place < end && compare_targets(place, &target) == 0)
        return;
    memmove(place + 1, place, (size_t)(end - place) * sizeof *place);
    *place = target;
    reader->target_count++;
}

static char entry_suffix(const struct fatbin_entry *entry)
{
    if (entry->flags & ENTRY_ARCHITECTURE_SPECIFIC)
        return 'a';
    return entry->flags & ENTRY_FAMILY_SPECIFIC ? 'f' : '\0';
}

/* False if it is damaged: part of the list would pass for all of it. */
static bool read_fatbin(struct reader *reader, uintptr_t address)
{
    struct fatbin_header header;
    if (!read_memory(reader, address, &header, sizeof header) || header.magic != FATBIN_MAGIC)
        return false;
    address += header.header_size;
    uint64_t left = header.entries_size;
    for (int i = 0; i < ENTRIES_MAX && left >= sizeof(struct fatbin_entry); i++) {
        struct fatbin_entry entry;
        if (!read_memory(reader, address, &entry, sizeof entry) ||
            entry.header_size < sizeof entry || entry.header_size > left ||
            entry.payload_size > left - entry.header_size)
            return false;
        if (entry.kind == ENTRY_PTX || entry.kind == ENTRY_CUBIN)
            add_target(reader, entry.kind == ENTRY_PTX, entry.architecture, entry_suffix(&entry));
        address += entry.header_size + entry.payload_size;
        left -= entry.header_size + entry.payload_size;
    }
    return left < sizeof(struct fatbin_entry);
}

static bool has_specific_attribute(struct reader *reader, uintptr_t address, uint64_t size)
{
    struct {
        uint8_t format;
        uint8_t kind;
        uint16_t value;
    } attribute;
    for (uint64_t at = 0; at + sizeof attribute <= size && at < ATTRIBUTES_SIZE_MAX;) {
        if (!read_memory(reader, address + at, &attribute, sizeof attribute))
            break;
        if (attribute.kind == CUBIN_SPECIFIC_ATTRIBUTE)
            return attribute.value != 0;
        at += sizeof attribute + (attribute.format == CUBIN_SIZED_FORMAT ? attribute.value : 0);
    }
    return false;
}

static bool cubin_is_specific(struct reader *reader, uintptr_t address, const Elf64_Ehdr *header)
{
    if (header->e_ident[EI_ABIVERSION] < CUBIN_NEW_ABI)
        return header->e_flags & CUBIN_OLD_SPECIFIC_FLAG;
    for (size_t i = 0; i < header->e_shnum; i++) {
        Elf64_Shdr section;
        if (!read_memory(reader, address + header->e_shoff + i * sizeof section, &section,
                         sizeof section))
            break;
        if (section.sh_type == CUBIN_COMPATIBILITY_SECTION) {
            if (has_specific_attribute(reader, address + section.sh_offset, section.sh_size))
                return true;
            break;
        }
    }
    return header->e_flags & CUBIN_NEW_SPECIFIC_FLAG;
}

static bool read_cubin(struct reader *reader, uintptr_t address)
{
    Elf64_Ehdr header;
    if (!read_memory(reader, address, &header, sizeof header) ||
        header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != EM_CUDA)
        return false;
    int shift = header.e_ident[EI_ABIVERSION] < CUBIN_NEW_ABI ? 0 : 8;
    add_target(reader, false, header.e_flags >> shift & 0xff,
               cubin_is_specific(reader, address, &header) ? 'a' : '\0');
    return true;
}

struct text_cursor {
    struct reader *reader;
    uintptr_t address;
    uintptr_t end;
    uintptr_t loaded; /* the address that `block` was read from */
    char block[256];  /* aligned as it is long, so it never spans two pages */
};

/* The next character, or '\0' at the end of the text or of readable memory. */
static char peek(struct text_cursor *text)
{
    uintptr_t block = text->address - text->address % sizeof text->block;
    if (text->address >= text->end)
        return '\0';
    if (block != text->loaded && !read_memory(text->reader, block, text->block, sizeof text->block))
        return '\0';
    text->loaded = block;
    return text->block[text->address - block];
}

static bool skip(struct text_cursor *text, const char *expected)
{
    uintptr_t start = text->address;
    for (; *expected && peek(text) == *expected; expected++)
        text->address++;
    if (*expected)
        text->address = start;
    return !*expected;
}

static void skip_past(struct text_cursor *text, const char *end)
{
    while (peek(text) && !skip(text, end))
        text->address++;
}

static void skip_blanks_and_comments(struct text_cursor *text)
{
    for (;;) {
        if (skip(text, "//"))
            skip_past(text, "\n");
        else if (skip(text, "/*"))
            skip_past(text, "*/");
        else if (peek(text) && strchr(" \t\r\n", peek(text)))
            text->address++;
        else
            return;
    }
}

static unsigned long read_number(struct text_cursor *text)
{
    unsigned long number = 0;
    for (; peek(text) >= '0' && peek(text) <= '9'; text->address++)
        number = number * 10 + (unsigned long)(peek(text) - '0');
    return number;
}

/* PTX must open with `.version M.N` and then `.target sm_NN`. */
static bool read_ptx(struct reader *reader, uintptr_t address)
{
    struct text_cursor text = {.reader = reader, .address = address, .end = address + PTX_HEAD_MAX};
    skip_blanks_and_comments(&text);
    if (!skip(&text, ".version"))
        return false;
    skip_blanks_and_comments(&text);
    while (read_number(&text), skip(&text, "."))
        continue;
    skip_blanks_and_comments(&text);
    if (!skip(&text, ".target"))
        return false;
    skip_blanks_and_comments(&text);
    if (!skip(&text, "sm_") && !skip(&text, "compute_"))
        return false;
    unsigned long architecture = read_number(&text);
    char suffix = peek(&text);
    if (suffix != 'a' && suffix != 'f')
        suffix = '\0';
    add_target(reader, true, architecture, suffix);
    return true;
}

static bool read_image(struct reader *reader, uintptr_t address)
{
    uint32_t magic;
    struct wrapper wrapper;
    if (!read_memory(reader, address, &magic, sizeof magic))
        return false;
    if (magic == WRAPPER_MAGIC)
        return read_memory(reader, address, &wrapper, sizeof wrapper) &&
               read_fatbin(reader, wrapper.fatbin);
    if (magic == FATBIN_MAGIC)
        return read_fatbin(reader, address);
    if (memcmp(&magic, ELFMAG, SELFMAG) == 0)
        return read_cubin(reader, address);
    return read_ptx(reader, address);
}

static void print_targets(const struct reader *reader, char *out, size_t capacity)
{
    size_t used = 0;
    for (size_t i = 0; i < reader->target_count; i++) {
        const struct target *target = &reader->targets[i];
        int length =
            snprintf(out + used, capacity - used, "%s%s_%u%s", used ? " " : "",
                     target->is_ptx ? "compute" : "sm", target->architecture, target->suffix);
        if (length < 0 || (size_t)length >= capacity - used)
            break;
        used += (size_t)length;
    }
    out[used] = '\0';
}

void fatbin_describe(const void *image, char *out, size_t capacity)
{
    if (!capacity)
        return;
    int saved_errno = errno;
    struct reader reader = {0};
    out[0] = '\0';
    if (pipe2(reader.pipe, O_CLOEXEC | O_NONBLOCK) == 0) {
        if (read_image(&reader, (uintptr_t)image))
            print_targets(&reader, out, capacity);
        close(reader.pipe[0]);
        close(reader.pipe[1]);
    }
    errno = saved_errno;
}
