#include "cache/listing.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct timespec last_use(const struct stat *status) {
    return status->st_mtime > time(NULL) + STALE_SECONDS ? (struct timespec){0} : status->st_mtim;
}

int time_compare(struct timespec a, struct timespec b) {
    if (a.tv_sec != b.tv_sec)
        return a.tv_sec < b.tv_sec ? -1 : 1;
    return (a.tv_nsec > b.tv_nsec) - (a.tv_nsec < b.tv_nsec);
}

static int listed_compare(const void *a, const void *b) {
    return time_compare(((const struct listed *)a)->used, ((const struct listed *)b)->used);
}

static bool listing_add(struct listing *listing, const struct folder *folder, const char *name) {
    enum file_kind kind = file_kind(name);
    if (kind == FILE_FOREIGN)
        return true;
    /* Package managers fill read-only folders with links. We make none, so we remove none. */
    struct stat status;
    if (fstatat(folder->file, name, &status, folder->read_only ? 0 : AT_SYMLINK_NOFOLLOW) != 0)
        return errno == ENOENT || errno == ESTALE; /* a peer has just removed it */
    if (!S_ISREG(status.st_mode))
        return true;
    if (listing->count == listing->capacity) {
        size_t capacity = 2 * listing->capacity + 64;
        struct listed *files = realloc(listing->files, capacity * sizeof *files);
        if (!files)
            return false;
        listing->files = files;
        listing->capacity = capacity;
    }
    struct listed *listed = &listing->files[listing->count++];
    *listed = (struct listed){.kind = kind, .bytes = status.st_size, .used = last_use(&status)};
    memcpy(listed->name, name, strlen(name) + 1); /* our names have fixed lengths */
    return true;
}

static bool names_read(DIR *directory, const struct folder *folder, struct listing *listing) {
    for (;;) {
        errno = 0;
        const struct dirent *found = readdir(directory);
        if (!found)
            return errno == 0;
        if (!listing_add(listing, folder, found->d_name))
            return false;
    }
}

bool listing_read(const struct folder *folder, struct listing *listing) {
    *listing = (struct listing){0};
    int file = openat(folder->file, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *directory = file < 0 ? NULL : fdopendir(file);
    bool whole = directory && names_read(directory, folder, listing);
    if (!whole)
        folder_fail(folder, "", "list the folder");
    if (directory)
        closedir(directory);
    else if (file >= 0)
        close(file);
    if (listing->count)
        qsort(listing->files, listing->count, sizeof *listing->files, listed_compare);
    return whole;
}
