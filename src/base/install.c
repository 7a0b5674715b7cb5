#include "base/install.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/util.h"

/* Looks for `name` in each of `folders`, which are relative to the file `origin`. */
static bool find_near(const char *origin, const char *const *folders, size_t count,
                      const char *name, char path[PATH_MAX], struct error *error)
{
    char home[PATH_MAX];
    if (!realpath(origin, home))
        return FAIL(error, "cannot find %s: cannot resolve %s: %m", name, origin);
    home[path_base(home) - home] = '\0';
    for (size_t i = 0; i < count; i++) {
        char candidate[2 * PATH_MAX];
        snprintf(candidate, sizeof candidate, "%s%s/%s", home, folders[i], name);
        if (access(candidate, R_OK) == 0 && realpath(candidate, path))
            return true;
    }
    return FAIL(error, "%s is not in %s%s: install all of cuwhy, built with the CUDA headers", name,
                home, folders[0]);
}

/* The last folder of each list is the build tree's. */

bool install_find_library(const char *name, char path[PATH_MAX], struct error *error)
{
    static const char *const folders[] = {BINDIR_TO_LIBDIR, "../lib", ".libs"};
    return find_near("/proc/self/exe", folders, COUNT_OF(folders), name, path, error);
}

bool install_find_command(char path[PATH_MAX], struct error *error)
{
    static const char *const folders[] = {LIBDIR_TO_BINDIR, "../bin", ".."};
    Dl_info self;
    if (!dladdr(folders, &self))
        return FAIL(error, "cannot find the cuwhy command: this library's own path is unknown");
    return find_near(self.dli_fname, folders, COUNT_OF(folders), "cuwhy", path, error);
}
