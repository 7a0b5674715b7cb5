/* Finds cuwhy's own files from the one that is running, so that an install can be moved. */
#ifndef CUWHY_BASE_INSTALL_H
#define CUWHY_BASE_INSTALL_H

#include <limits.h>
#include <stdbool.h>

#include "base/error.h"

/* For the command: the library `name`, such as "libcuwhy.so". */
bool install_find_library(const char *name, char path[PATH_MAX], struct error *error);
/* For a library: the cuwhy command. */
bool install_find_command(char path[PATH_MAX], struct error *error);

#endif
