/* Frees the shared memory that killed recordings left behind. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/util.h"
#include "collect/state.h"
#include "spool/folder.h"
#include "spool/recordings.h"
#include "store/file.h"

/* An abandoned trace can be completed from its spool for this long. */
#define KEPT_S ((time_t)7 * 24 * 3600)
/* Without a control page of this version, it may belong to a recording that is just starting. */
#define KEPT_UNKNOWN_S 3600

static bool is_of_use(const struct recording *recording)
{
    struct stat status;
    struct trace_file file;
    struct error ignored;
    if (stat(recording->folder, &status) != 0)
        return true;
    time_t age_s = time(NULL) - status.st_mtime;
    if (!recording->output[0])
        return age_s < KEPT_UNKNOWN_S;
    return age_s < KEPT_S && trace_file_inspect(recording->output, &file, &ignored) && !file.sealed;
}

void stale_spools_clear(const char *own_folder)
{
    struct recordings list = {0};
    recordings_find(&list);
    VEC_EACH (recording, &list) {
        if (recording->has_collector || strcmp(recording->folder, own_folder) == 0 ||
            is_of_use(recording))
            continue;
        /* Never waited for: this process holds its own gate. */
        int gate = spool_gate_try(recording->folder);
        if (gate < 0)
            continue;
        if (!spool_has_collector(recording->folder))
            spool_folder_remove(recording->folder);
        spool_gate_leave(gate);
    }
    VEC_FREE(&list);
}
