/* Open-file locks, unlike classic ones, also keep the threads of one process apart. */
#include "cache/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <time.h>
#include <unistd.h>

#include "cache/entry.h"

int64_t cache_clock_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int lock_file_open(const struct folder *folder) {
    int flags = O_RDWR | O_NOFOLLOW | O_CLOEXEC | O_NONBLOCK;
    int file = openat(folder->file, LOCK_FILE_NAME, flags);
    if (file < 0 && errno == ENOENT)
        file = folder_create_file(folder, LOCK_FILE_NAME);
    if (file < 0 && errno == EEXIST)
        file = openat(folder->file, LOCK_FILE_NAME, flags);
    if (file < 0)
        folder_fail(folder, LOCK_FILE_NAME, "open");
    return file;
}

void lock_file_close(int file) {
    if (file < 0)
        return;
    /* Closing alone would leave the locks with a child that was forked meanwhile. */
    fcntl(file, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK, .l_whence = SEEK_SET});
    close(file);
}

/* Polls, because the call that blocks has no time limit. */
enum lock_state lock_wait(int file, off_t byte, int64_t wait_ms) {
    enum { FIRST_PAUSE_NS = 100000, LONGEST_PAUSE_NS = 6400000 };
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    struct timespec pause = {.tv_nsec = FIRST_PAUSE_NS};
    int64_t deadline = cache_clock_ms() + wait_ms;
    while (fcntl(file, F_OFD_SETLK, &lock) != 0) {
        if (errno != EAGAIN && errno != EACCES && errno != EINTR)
            return LOCK_FAILED;
        if (cache_clock_ms() >= deadline)
            return LOCK_BUSY;
        nanosleep(&pause, NULL);
        if (pause.tv_nsec < LONGEST_PAUSE_NS)
            pause.tv_nsec *= 2;
    }
    return LOCK_TAKEN;
}

bool lock_take(const struct folder *folder, int file, off_t byte, int64_t wait_ms) {
    enum lock_state state = file < 0 ? LOCK_TAKEN : lock_wait(file, byte, wait_ms);
    if (state == LOCK_FAILED)
        folder_fail(folder, LOCK_FILE_NAME, "lock");
    return state != LOCK_BUSY;
}

bool cache_claim(const struct cache *cache, const char *key, int64_t wait_ms,
                 struct cache_claim *claim) {
    struct folder folder;
    claim->file = -1;
    if (folder_open(cache, true, &folder) != FOLDER_OPEN)
        return true;
    claim->file = lock_file_open(&folder);
    off_t byte = LOCK_LEDGER_BYTE + 1 + (off_t)(key_hash(key).low >> 34); /* old NFS has 31 bits */
    bool taken = lock_take(&folder, claim->file, byte, wait_ms);
    folder_close(&folder);
    return taken;
}

void cache_release(struct cache_claim *claim) {
    lock_file_close(claim->file);
    claim->file = -1;
}
