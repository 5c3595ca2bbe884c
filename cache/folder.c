#include "cache/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void folder_report(const struct folder *folder, enum cache_event event, const char *name,
                   const char *what) {
    if (!folder->cache->report)
        return;
    char message[PATH_MAX + 512];
    snprintf(message, sizeof message, "%s%s%s: %s", folder->path, *name ? "/" : "", name, what);
    folder->cache->report(folder->cache->user, event, message);
}

bool folder_fail(const struct folder *folder, const char *name, const char *verb) {
    char what[256];
    snprintf(what, sizeof what, "cannot %s: %s", verb, strerror(errno));
    folder_report(folder, CACHE_FAILED, name, what);
    return false;
}

/* What root makes in a user's folder, under sudo or in a container, goes to that user. */
static void owner_inherit(int file, const struct stat *parent) {
    if (geteuid() == 0 && parent->st_uid != 0)
        (void)!fchown(file, parent->st_uid, parent->st_gid);
}

int folder_create_file(const struct folder *folder, const char *name) {
    mode_t mode = 0644 | (folder->status.st_mode & S_IWGRP);
    int file = openat(folder->file, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (file >= 0) {
        (void)fchmod(file, mode); /* some file systems have no modes */
        owner_inherit(file, &folder->status);
    }
    return file;
}

static bool level_create(const char *path, mode_t mode) {
    if (mkdir(path, mode) != 0)
        return errno == EEXIST;
    int file = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat parent;
    if (file >= 0 && fstatat(file, "..", &parent, 0) == 0)
        owner_inherit(file, &parent);
    if (file >= 0)
        close(file);
    return true;
}

static bool path_create(char *path, mode_t mode) {
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        level_create(path, mode); /* if this mattered, the last level fails too */
        *slash = '/';
    }
    return level_create(path, mode);
}

/* In a place such as /tmp, anyone could have made a folder of that name before us. */
static bool is_squatted(const struct folder *folder) {
    const struct stat *status = &folder->status;
    if (status->st_uid == geteuid() || status->st_uid == 0)
        return false;
    if ((status->st_mode & S_IWGRP) &&
        (status->st_gid == getegid() || group_member(status->st_gid)))
        return false;
    struct stat parent;
    return fstatat(folder->file, "..", &parent, 0) != 0 || (parent.st_mode & S_IWOTH);
}

/* Entries may be code, and a checksum does not say who wrote them. */
static bool folder_check(struct folder *folder) {
    if (fstat(folder->file, &folder->status) != 0)
        return folder_fail(folder, "", "examine the folder");
    const char *distrust = NULL;
    if (folder->status.st_mode & S_IWOTH)
        distrust = "refused, as anyone may write to it; run chmod o-w on it";
    else if (is_squatted(folder))
        distrust = "refused, as another user made it where anyone could; choose another folder";
    if (distrust)
        folder_report(folder, CACHE_FAILED, "", distrust);
    return !distrust;
}

static enum folder_result path_open(struct folder *folder, bool create) {
    if (!folder->path[0])
        return FOLDER_ABSENT;
    int flags = O_PATH | O_DIRECTORY | O_CLOEXEC;
    folder->file = open(folder->path, flags);
    if (folder->file < 0 && errno == ENOENT) {
        if (!create)
            return FOLDER_ABSENT;
        if (path_create(folder->path, folder->cache->private_folder ? 0700 : 0755))
            folder->file = open(folder->path, flags);
    }
    if (folder->file < 0) {
        folder_fail(folder, "", "use the folder");
        return FOLDER_FAILED;
    }
    if (folder_check(folder))
        return FOLDER_OPEN;
    folder_close(folder);
    return FOLDER_FAILED;
}

static void folder_init(struct folder *folder, const struct cache *cache, const char *path,
                        size_t length, bool read_only) {
    folder->cache = cache;
    folder->read_only = read_only;
    snprintf(folder->path, sizeof folder->path, "%.*s", (int)length, path);
}

enum folder_result folder_open(const struct cache *cache, bool create, struct folder *folder) {
    folder_init(folder, cache, cache->folder, strlen(cache->folder), false);
    return path_open(folder, create);
}

void folder_close(struct folder *folder) {
    close(folder->file);
}

bool folders_visit(const struct cache *cache, bool (*visit)(const struct folder *, void *user),
                   void *user) {
    const char *rest = cache->read_folders ? cache->read_folders : "";
    bool all_opened = true;
    for (bool done = false; !done;) {
        struct folder folder;
        enum folder_result result;
        if (*rest) {
            size_t length = strcspn(rest, ":");
            folder_init(&folder, cache, rest, length, true);
            result = path_open(&folder, false);
            rest += length + (rest[length] == ':');
        } else {
            result = folder_open(cache, false, &folder);
            done = true;
        }
        all_opened &= result != FOLDER_FAILED;
        if (result == FOLDER_OPEN) {
            done |= visit(&folder, user);
            folder_close(&folder);
        }
    }
    return all_opened;
}
