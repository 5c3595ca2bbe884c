/* Locks on single bytes of one file in the writable folder. The file is never removed, because a
 * peer that still had it open would then lock alone. */
#ifndef STREW_CACHE_LOCK_H
#define STREW_CACHE_LOCK_H

#include "cache/folder.h"

#define LOCK_FILE_NAME "strew.lock"

/* Guards the ledger. Every other byte stands for a key. */
enum { LOCK_LEDGER_BYTE = 0 };

/* Returns -1, and reports why, if it cannot be opened. */
int lock_file_open(const struct folder *folder);

/* Releases its locks too. Accepts -1. */
void lock_file_close(int file);

enum lock_state {
    LOCK_TAKEN,
    LOCK_BUSY,   /* another holder kept the byte for all of `wait_ms` */
    LOCK_FAILED, /* errno says why */
};

/* For any file that is open for writing. */
enum lock_state lock_wait(int file, off_t byte, int64_t wait_ms);

/* False if another holder kept the byte for all of `wait_ms`. A failure to lock at all is reported
 * and passes for success: work is then repeated, not refused. */
bool lock_take(const struct folder *folder, int file, off_t byte, int64_t wait_ms);

#endif
