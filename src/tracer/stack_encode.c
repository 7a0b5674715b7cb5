/* Writes a captured stack as a record. */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/util.h"
#include "tracer/stack.h"
#include "tracer/stack_modules.h"

/* Bounds this code's use of the thread's stack. */
#define MODULES_MAX 32

struct encoder {
    const struct stack *stack;
    char *out;
    size_t capacity;
    size_t used; /* strings are appended here */
    struct stack_record header;
    struct loaded_module modules[MODULES_MAX];
};

static size_t python_at(const struct encoder *encoder, size_t index)
{
    return sizeof encoder->header +
           encoder->header.native_count * sizeof(struct stack_record_native) +
           index * sizeof(struct stack_record_python);
}

static size_t module_at(const struct encoder *encoder, size_t index)
{
    return python_at(encoder, encoder->header.python_count) +
           index * sizeof(struct stack_record_module);
}

/* The index of the module that holds `address`, which is added if it is new; STACK_NO_MODULE for
 * generated code; -1 if there is no room for one more. */
static int intern_module(struct encoder *encoder, uintptr_t address, size_t module_limit)
{
    for (int i = 0; i < encoder->header.module_count; i++)
        if (range_holds(encoder->modules[i].segment, address))
            return i;
    struct loaded_module module;
    if (!module_find(address, &module))
        return STACK_NO_MODULE;
    if (encoder->header.module_count == module_limit)
        return -1;
    encoder->modules[encoder->header.module_count] = module;
    return encoder->header.module_count++;
}

/* Each of the three tables may take a quarter of the room, which at STACK_RECORD_MAX is more than
 * it can fill. The rest is for strings. */
static size_t table_limit(const struct encoder *encoder, size_t wanted, size_t entry_size)
{
    size_t room = (encoder->capacity - sizeof encoder->header) / 4 / entry_size;
    return wanted < room ? wanted : room;
}

static void add_native_frames(struct encoder *encoder)
{
    const struct stack *stack = encoder->stack;
    size_t limit = table_limit(encoder, stack->native_count, sizeof(struct stack_record_native));
    size_t module_limit = table_limit(encoder, MODULES_MAX, sizeof(struct stack_record_module));
    for (size_t i = 0; i < limit; i++) {
        /* A return address may already belong to the next line, or the next function. */
        uintptr_t address = (uintptr_t)stack->native[i] - 1;
        int module = intern_module(encoder, address, module_limit);
        if (module < 0)
            break;
        struct stack_record_native frame = {
            .offset = address - (module == STACK_NO_MODULE ? 0 : encoder->modules[module].bias),
            .module = (uint16_t)module,
        };
        memcpy(encoder->out + sizeof encoder->header + i * sizeof frame, &frame, sizeof frame);
        encoder->header.native_count++;
    }
    if (stack->native_truncated || encoder->header.native_count < stack->native_count)
        encoder->header.flags |= STACK_NATIVE_TRUNCATED;
}

/* Takes the `size` bytes just written at the end as a string. */
static uint16_t keep_string(struct encoder *encoder, size_t size)
{
    encoder->used += size;
    return size ? (uint16_t)(encoder->used - size) : 0;
}

static uint16_t add_path(struct encoder *encoder, const char *path)
{
    char *out = encoder->out + encoder->used;
    size_t room = encoder->capacity - encoder->used;
    size_t folder = 0;
    /* The collector has another working directory. A name with no slash is the vDSO's. */
    if (path[0] != '/' && strchr(path, '/') && room && getcwd(out, room)) {
        folder = strlen(out);
        out[folder++] = '/';
    }
    size_t size = strlen(path) + 1;
    if (size == 1 || folder + size > room)
        return 0;
    memcpy(out + folder, path, size);
    return keep_string(encoder, folder + size);
}

static void add_module(struct encoder *encoder, size_t index)
{
    const struct loaded_module *loaded = &encoder->modules[index];
    struct stack_record_module module = {.path = add_path(encoder, loaded->path)};
    struct stat file;
    if (loaded->build_id_size && loaded->build_id_size <= STACK_BUILD_ID_MAX) {
        module.build_id_size = (uint16_t)loaded->build_id_size;
        memcpy(module.build_id, loaded->build_id, loaded->build_id_size);
    } else if (stat(loaded->path, &file) == 0) {
        module.file_size = file.st_size;
        module.modified_s = file.st_mtim.tv_sec;
        module.modified_ns = (uint32_t)file.st_mtim.tv_nsec;
    }
    memcpy(encoder->out + module_at(encoder, index), &module, sizeof module);
}

static uint16_t add_python_string(struct encoder *encoder, const void *string)
{
    return keep_string(encoder, python_copy_string(string, encoder->out + encoder->used,
                                                   encoder->capacity - encoder->used));
}

static struct stack_record_python written_python_frame(const struct encoder *encoder, size_t index)
{
    struct stack_record_python frame;
    memcpy(&frame, encoder->out + python_at(encoder, index), sizeof frame);
    return frame;
}

static void add_python_frame(struct encoder *encoder, size_t index)
{
    const struct python_frame *frames = encoder->stack->python.frames;
    const void *function = python_frame_function(&frames[index]);
    struct stack_record_python frame = {
        .line = python_frame_line(&frames[index]),
        .is_entry = frames[index].is_entry,
    };
    for (size_t i = 0; i < index; i++) {
        if (frames[i].file == frames[index].file)
            frame.file = written_python_frame(encoder, i).file;
        if (python_frame_function(&frames[i]) == function)
            frame.function = written_python_frame(encoder, i).function;
    }
    if (!frame.file)
        frame.file = add_python_string(encoder, frames[index].file);
    if (!frame.function)
        frame.function = add_python_string(encoder, function);
    if (!frame.file)
        encoder->header.flags |= STACK_PYTHON_TRUNCATED;
    memcpy(encoder->out + python_at(encoder, index), &frame, sizeof frame);
}

size_t stack_encode(const struct stack *stack, void *out, size_t capacity)
{
    if (capacity < sizeof(struct stack_record))
        return 0;
    int saved_errno = errno;
    struct encoder encoder = {
        .stack = stack,
        .out = out,
        .capacity = capacity < STACK_RECORD_MAX ? capacity : STACK_RECORD_MAX,
    };
    struct stack_record *header = &encoder.header;

    add_native_frames(&encoder);
    header->python_count =
        (uint16_t)table_limit(&encoder, stack->python.count, sizeof(struct stack_record_python));
    if (stack->python.truncated || header->python_count < stack->python.count)
        header->flags |= STACK_PYTHON_TRUNCATED;

    encoder.used = module_at(&encoder, header->module_count);
    for (size_t i = 0; i < header->module_count; i++)
        add_module(&encoder, i);
    for (size_t i = 0; i < header->python_count; i++)
        add_python_frame(&encoder, i);

    memcpy(out, header, sizeof *header);
    errno = saved_errno;
    return encoder.used;
}
