#include "compare/file_watch.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/util.h"

struct look {
    struct file_watch *watch;
    struct written_files *written;
    char *working_folder; /* or NULL */
    struct stat own_outputs[2];
    struct map states;
    VEC(char *) folders; /* in the order of their search */
    size_t entries;
    bool saw_change;
};

void file_watch_add(struct file_watch *watch, const char *place)
{
    VEC_PUSH(&watch->places, xstrdup(place));
    VEC_PUSH(&watch->named, *VEC_LAST(&watch->places));
}

const char *file_watch_find_absent(const struct file_watch *watch)
{
    VEC_EACH (place, &watch->named)
        if (access(*place, F_OK) != 0)
            return *place;
    return NULL;
}

void file_watch_add_arguments(struct file_watch *watch, char *const *command)
{
    while (*++command) {
        VEC_PUSH(&watch->places, xstrdup(*command));
        if (strchr(*command, '='))
            VEC_PUSH(&watch->places, xstrdup(strchr(*command, '=') + 1));
    }
}

static bool is_within(const char *path, const char *folder)
{
    return folder && starts_with(path, folder) &&
           (!folder[1] || path[strlen(folder)] == '/' || !path[strlen(folder)]);
}

static const char *shown_path(const struct look *look, const char *path)
{
    if (!is_within(path, look->working_folder))
        return path;
    path += strlen(look->working_folder);
    return *path ? path + (*path == '/') : ".";
}

/* Reads no further than the size that was seen, as another process may go on writing. */
static bool hash_file(const char *path, int64_t size, uint64_t *hash)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (descriptor < 0)
        return false;
    char bytes[1 << 16];
    XXH64_state_t state;
    XXH64_reset(&state, 0);
    for (ssize_t got; size > 0; size -= got) {
        got = read(descriptor, bytes, (size_t)min_i64(size, sizeof bytes));
        if (got <= 0)
            break;
        XXH64_update(&state, bytes, (size_t)got);
    }
    close(descriptor);
    *hash = XXH64_digest(&state);
    return size == 0;
}

static bool is_own_output(const struct look *look, const struct stat *status)
{
    for (size_t i = 0; i < COUNT_OF(look->own_outputs); i++)
        if (look->own_outputs[i].st_dev == status->st_dev &&
            look->own_outputs[i].st_ino == status->st_ino)
            return true;
    return false;
}

/* A file that the last look did not get to has no state, and yet may be old. */
static bool is_written(const struct look *look, uint64_t key, int64_t state, int64_t changed_ns)
{
    int64_t former = map_get(&look->watch->states, key);
    return former ? former != state
                  : !look->watch->is_cut_short || changed_ns >= look->watch->looked_ns;
}

static void visit(struct look *look, const char *path, const struct stat *status)
{
    uint64_t key = hash_text(0, path);
    if (map_get(&look->states, key) || is_within(path, look->watch->ignored) ||
        is_within(path, "/proc") || is_within(path, "/sys"))
        return;
    /* A program can set a file's time of modification, but not its time of change. */
    int64_t changed_ns = status->st_ctim.tv_sec * NS_PER_S + status->st_ctim.tv_nsec;
    const int64_t facts[] = {(int64_t)status->st_ino, status->st_size, changed_ns};
    int64_t state = (int64_t)(hash_bytes(0, facts, sizeof facts) | 1);
    map_put(&look->states, key, state);
    if (S_ISDIR(status->st_mode))
        VEC_PUSH(&look->folders, xstrdup(path));
    if (!S_ISREG(status->st_mode) || is_own_output(look, status) ||
        !is_written(look, key, state, changed_ns))
        return;
    look->saw_change = true;
    if (!look->written)
        return;
    struct written_file file = {xstrdup(shown_path(look, path)), .bytes = status->st_size};
    file.is_unreadable = !hash_file(path, file.bytes, &file.hash);
    VEC_PUSH(look->written, file);
}

/* Python writes its caches under whichever side happens to import first. */
static bool is_passed_over(const char *name)
{
    return !strcmp(name, ".") || !strcmp(name, "..") || !strcmp(name, ".git") ||
           !strcmp(name, "__pycache__");
}

static void search(struct look *look, const char *folder)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    for (const struct dirent *entry;
         look->entries < FILE_WATCH_MOST_ENTRIES && (entry = readdir(listing));) {
        struct stat status;
        if (is_passed_over(entry->d_name) ||
            fstatat(dirfd(listing), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        look->entries++;
        char *path = xprintf("%s/%s", folder[1] ? folder : "", entry->d_name);
        visit(look, path, &status);
        free(path);
    }
    closedir(listing);
}

static void note_searched(struct file_watch *watch, const char *path)
{
    VEC_EACH (other, &watch->searched)
        if (is_within(path, *other))
            return;
    VEC_PUSH(&watch->searched, xstrdup(path));
}

static void visit_place(struct look *look, const char *place)
{
    struct stat status;
    char *path = realpath(place, NULL);
    if (path && stat(path, &status) == 0 && (S_ISDIR(status.st_mode) || S_ISREG(status.st_mode))) {
        visit(look, path, &status);
        if (!is_within(path, look->working_folder))
            note_searched(look->watch, path);
    }
    free(path);
}

/* File times go by ticks: a file that is written again in the same one would seem untouched. */
static void await_tick(void)
{
    int64_t now_ns = clock_read_ns(CLOCK_REALTIME_COARSE);
    while (clock_read_ns(CLOCK_REALTIME_COARSE) == now_ns)
        clock_sleep_ns(NS_PER_MS);
}

void file_watch_look(struct file_watch *watch, struct written_files *written)
{
    struct look look = {watch, written, .working_folder = realpath(".", NULL)};
    fstat(STDOUT_FILENO, &look.own_outputs[0]);
    fstat(STDERR_FILENO, &look.own_outputs[1]);
    VEC_EACH (place, &watch->places)
        visit_place(&look, *place);
    for (size_t i = 0; i < look.folders.count; i++) {
        if (look.entries < FILE_WATCH_MOST_ENTRIES)
            search(&look, look.folders.items[i]);
        free(look.folders.items[i]);
    }
    if (look.saw_change)
        await_tick();
    watch->looked_ns = clock_read_ns(CLOCK_REALTIME_COARSE);
    watch->is_cut_short |= look.entries == FILE_WATCH_MOST_ENTRIES;
    map_free(&watch->states);
    watch->states = look.states;
    VEC_FREE(&look.folders);
    free(look.working_folder);
}

void file_watch_free(struct file_watch *watch)
{
    VEC_EACH (place, &watch->places)
        free(*place);
    VEC_EACH (place, &watch->searched)
        free(*place);
    VEC_FREE(&watch->places);
    VEC_FREE(&watch->named);
    VEC_FREE(&watch->searched);
    map_free(&watch->states);
}

void written_files_free(struct written_files *files)
{
    VEC_EACH (file, files)
        free(file->path);
    VEC_FREE(files);
}
