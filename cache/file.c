#include "cache/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

#define HASH_FORMAT "%016" PRIx64 "%016" PRIx64
#define ENTRY_SUFFIX ".strew"
#define TEMPORARY_SUFFIX ".strew-tmp"

enum { HASH_DIGITS = 32 };

void file_name(struct key_hash hash, int slot, char name[FILE_NAME_SIZE]) {
    snprintf(name, FILE_NAME_SIZE, HASH_FORMAT "-%c" ENTRY_SUFFIX, hash.high, hash.low, '0' + slot);
}

enum file_kind file_kind(const char *name) {
    if (strspn(name, "0123456789abcdef") != HASH_DIGITS)
        return FILE_FOREIGN;
    const char *tail = name + HASH_DIGITS;
    if (tail[0] == '-' && tail[1] >= '0' && tail[1] <= '9' && strcmp(tail + 2, ENTRY_SUFFIX) == 0)
        return FILE_ENTRY;
    return strcmp(tail, TEMPORARY_SUFFIX) == 0 ? FILE_TEMPORARY : FILE_FOREIGN;
}

/* The number of bytes read, which is less than `size` only at the end of the file, or -1. */
static ssize_t read_all(int file, unsigned char *bytes, size_t size) {
    size_t done = 0;
    while (done < size) {
        ssize_t count = read(file, bytes + done, size - done);
        if (count == 0)
            break;
        if (count < 0 && errno != EINTR)
            return -1;
        done += count > 0 ? (size_t)count : 0;
    }
    return (ssize_t)done;
}

static bool write_all(int file, const unsigned char *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t count = write(file, bytes + done, size - done);
        if (count == 0 || (count < 0 && errno != EINTR))
            return false;
        done += count > 0 ? (size_t)count : 0;
    }
    return true;
}

static const char *status_damage(const struct stat *status) {
    if (!S_ISREG(status->st_mode))
        return "it is not a plain file";
    if (status->st_mode & S_IWOTH)
        return "anyone may write to it";
    return status->st_size > ENTRY_MOST_BYTES ? "it is too long" : NULL;
}

static const char *key_damage(const char *key, const char *name) {
    char expected[FILE_NAME_SIZE];
    file_name(key_hash(key), 0, expected);
    return *key && strncmp(name, expected, HASH_DIGITS) != 0 ? "its name is another key's" : NULL;
}

static enum file_state contents_read(int file, const char *name, struct file_contents *contents) {
    if (fstat(file, &contents->status) != 0)
        return FILE_UNREADABLE;
    contents->damage = status_damage(&contents->status);
    if (contents->damage)
        return FILE_DAMAGED;
    size_t size = (size_t)contents->status.st_size;
    contents->bytes = malloc(size + 1);
    ssize_t count = contents->bytes ? read_all(file, contents->bytes, size) : -1;
    if (count < 0)
        return FILE_UNREADABLE;
    contents->damage = entry_decode(contents->bytes, (size_t)count, &contents->entry);
    if (!contents->damage)
        contents->damage = key_damage(contents->entry.key, name);
    return contents->damage ? FILE_DAMAGED : FILE_SOUND;
}

enum file_state file_read(const struct folder *folder, const char *name,
                          struct file_contents *contents) {
    *contents = (struct file_contents){.entry = {.key = "", .maker = ""}};
    int file = openat(folder->file, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* it may be a pipe */
    if (file < 0 && errno == ENOENT)
        return FILE_ABSENT;
    enum file_state state = file < 0 ? FILE_UNREADABLE : contents_read(file, name, contents);
    if (state == FILE_UNREADABLE)
        folder_fail(folder, name, "read");
    if (file >= 0)
        close(file);
    return state;
}

/* Process ids repeat across the machines and containers that share a folder. */
static bool temporary_name(char name[FILE_NAME_SIZE]) {
    uint64_t random[2];
    if (getrandom(random, sizeof random, GRND_NONBLOCK) != sizeof random)
        return false;
    snprintf(name, FILE_NAME_SIZE, HASH_FORMAT TEMPORARY_SUFFIX, random[0], random[1]);
    return true;
}

bool file_size_allowed(size_t size) {
    struct rlimit limit;
    errno = EFBIG;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || size <= limit.rlim_cur;
}

/* No fsync: an entry torn by a power cut fails its checksum. */
bool file_publish(const struct folder *folder, const char *name, const void *bytes, size_t size) {
    char temporary[FILE_NAME_SIZE];
    int file = -1;
    if (file_size_allowed(size) && temporary_name(temporary))
        file = folder_create_file(folder, temporary);
    if (file < 0)
        return folder_fail(folder, name, "create");
    bool done = write_all(file, bytes, size) || folder_fail(folder, name, "write");
    if (close(file) != 0 && done) /* NFS reports a full quota here */
        done = folder_fail(folder, name, "finish writing");
    if (done && renameat(folder->file, temporary, folder->file, name) != 0)
        done = folder_fail(folder, name, "publish");
    if (!done)
        unlinkat(folder->file, temporary, 0);
    return done;
}
