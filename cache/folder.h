/* One open folder of a cache, found fit to be trusted. */
#ifndef STREW_CACHE_FOLDER_H
#define STREW_CACHE_FOLDER_H

#include <limits.h>
#include <sys/stat.h>

#include "cache/cache.h"

struct folder {
    const struct cache *cache;
    bool read_only;
    int file;
    struct stat status;
    char path[PATH_MAX];
};

enum folder_result { FOLDER_OPEN, FOLDER_ABSENT, FOLDER_FAILED };

/* The writable folder. With `create`, it is absent only if the cache has none. */
enum folder_result folder_open(const struct cache *cache, bool create, struct folder *folder);
void folder_close(struct folder *folder);

/* Visits the folders that exist, in the order of search, until `visit` returns true.
 * False if one could not be opened. */
bool folders_visit(const struct cache *cache, bool (*visit)(const struct folder *, void *user),
                   void *user);

/* Creates a file that all who may use the folder can use, whoever made it and under any umask.
 * Returns -1, with errno, if that fails or the name is taken. */
int folder_create_file(const struct folder *folder, const char *name);

/* Reports "<path>/<name>: <what>". `name` may be empty. */
void folder_report(const struct folder *folder, enum cache_event event, const char *name,
                   const char *what);

/* Reports "cannot <verb>" with errno's reason, and returns false. */
bool folder_fail(const struct folder *folder, const char *name, const char *verb);

#endif
