/* Temporary folders. */
#ifndef STREW_TESTS_SUPPORT_FOLDER_H
#define STREW_TESTS_SUPPORT_FOLDER_H

#include <limits.h>

void folder_create(char path[PATH_MAX]);

/* With all that it holds. */
void folder_remove(const char *path);

#endif
