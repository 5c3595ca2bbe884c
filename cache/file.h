/* The files that a cache owns: their names, reading one, and publishing one. */
#ifndef STREW_CACHE_FILE_H
#define STREW_CACHE_FILE_H

#include "cache/entry.h"
#include "cache/folder.h"

enum { FILE_NAME_SIZE = 48 };

void file_name(struct key_hash hash, int slot, char name[FILE_NAME_SIZE]);

/* Only files named exactly as ours are ever removed. */
enum file_kind { FILE_FOREIGN, FILE_ENTRY, FILE_TEMPORARY };
enum file_kind file_kind(const char *name);

enum file_state { FILE_SOUND, FILE_ABSENT, FILE_DAMAGED, FILE_UNREADABLE };

struct file_contents {
    unsigned char *bytes; /* release with free(), in any state */
    struct entry entry;   /* points into `bytes` */
    const char *damage;
    struct stat status;
};

/* Reports an unreadable file, but not a damaged one. */
enum file_state file_read(const struct folder *folder, const char *name,
                          struct file_contents *contents);

/* Writing past `ulimit -f` raises a signal that ends the process. False, with errno, if it would.
 */
bool file_size_allowed(size_t size);

/* Readers see the old file or the whole new one. */
bool file_publish(const struct folder *folder, const char *name, const void *bytes, size_t size);

#endif
