/* Finds the files that a run wrote, by looking through folders before and after it. It only reads,
 * and does nothing while the run lasts. */
#ifndef CUWHY_COMPARE_FILE_WATCH_H
#define CUWHY_COMPARE_FILE_WATCH_H

#include <stdbool.h>
#include <stdint.h>

#include "base/map.h"
#include "base/vec.h"

/* One look ends after so many entries. It takes the shallow ones first. */
#define FILE_WATCH_MOST_ENTRIES 200000

struct written_file {
    char *path; /* from the working folder if it is inside, and else absolute */
    int64_t bytes;
    uint64_t hash;
    bool is_unreadable;
};

struct written_files {
    struct written_file *items;
    size_t count, capacity;
};

/* `{0}` watches nothing. */
struct file_watch {
    VEC(char *) places;   /* as they were given; they need not exist */
    VEC(char *) named;    /* those of them that the user gave as places */
    const char *ignored;  /* an absolute folder, or NULL */
    struct map states;    /* of the last look, by the hash of a path */
    int64_t looked_ns;    /* when that ended, by the clock of file times */
    VEC(char *) searched; /* the places that were there, but for those in the working folder */
    bool is_cut_short;    /* some look was */
};

void file_watch_add(struct file_watch *watch, const char *place);
/* One of those that is not there now, or NULL. */
const char *file_watch_find_absent(const struct file_watch *watch);
/* Adds what may be a path among the arguments: each whole, and what follows its '='. */
void file_watch_add_arguments(struct file_watch *watch, char *const *command);
/* Adds the files that were written since the last look, unless `written` is NULL. */
void file_watch_look(struct file_watch *watch, struct written_files *written);
void file_watch_free(struct file_watch *watch);

void written_files_free(struct written_files *files);

#endif
