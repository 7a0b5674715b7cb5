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

bool install_find_preload(const char *name, char path[PATH_MAX], struct error *error)
{
    if (!install_find_library(name, path, error))
        return false;
    if (strpbrk(path, ":;"))
        return FAIL(error, "cannot preload %s: move cuwhy to a path with no ':' or ';'", path);
    if (!strchr(path, ' '))
        return true;
    const char *former = getenv("LD_LIBRARY_PATH");
    char *folders;
    if (asprintf(&folders, "%s%s%.*s", former ? former : "", former && *former ? ":" : "",
                 (int)(path_base(path) - path - 1), path) < 0)
        return FAIL(error, "cannot preload %s: %m", path);
    setenv("LD_LIBRARY_PATH", folders, 1);
    free(folders);
    memmove(path, path_base(path), strlen(path_base(path)) + 1);
    return true;
}

bool install_find_command(char path[PATH_MAX], struct error *error)
{
    static const char *const folders[] = {LIBDIR_TO_BINDIR, "../bin", ".."};
    Dl_info self;
    if (!dladdr(folders, &self))
        return FAIL(error, "cannot find the cuwhy command: this library's own path is unknown");
    return find_near(self.dli_fname, folders, COUNT_OF(folders), "cuwhy", path, error);
}
