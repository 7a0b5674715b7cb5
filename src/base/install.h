/* Finds cuwhy's own files from the one that is running, so that an install can be moved. */
#ifndef CUWHY_BASE_INSTALL_H
#define CUWHY_BASE_INSTALL_H

#include <limits.h>
#include <stdbool.h>

#include "base/error.h"

/* For the command: the library `name`, such as "libcuwhy.so". */
bool install_find_library(const char *name, char path[PATH_MAX], struct error *error);
/* The same, as LD_PRELOAD can name it. That cannot hold a space, so for such a path this gives the
 * bare name, and adds the folder to the end of this process's LD_LIBRARY_PATH. */
bool install_find_preload(const char *name, char path[PATH_MAX], struct error *error);
/* For a library: the cuwhy command. */
bool install_find_command(char path[PATH_MAX], struct error *error);

#endif
