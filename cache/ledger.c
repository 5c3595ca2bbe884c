#include "cache/ledger.h"

#include <endian.h>
#include <unistd.h>

#include "cache/file.h"
#include "cache/lock.h"

/* Little-endian 64-bit words at the start of the lock file. */
enum { WORD_FORMAT, WORD_ENTRIES, WORD_BYTES, WORD_COUNTED, WORD_CHECK, WORD_COUNT };

enum { LEDGER_FORMAT = 1, LONGEST_WAIT_MS = 2000 };

static uint64_t check_word(const uint64_t words[WORD_COUNT]) {
    return ~(words[WORD_FORMAT] ^ words[WORD_ENTRIES] ^ words[WORD_BYTES] ^ words[WORD_COUNTED]);
}

void ledger_open(const struct folder *folder, struct ledger *ledger) {
    *ledger = (struct ledger){.file = lock_file_open(folder)};
    int64_t wait_ms = folder->cache->wait_ms;
    lock_take(folder, ledger->file, LOCK_LEDGER_BYTE,
              wait_ms < LONGEST_WAIT_MS ? wait_ms : LONGEST_WAIT_MS);
    uint64_t words[WORD_COUNT];
    if (ledger->file < 0 || pread(ledger->file, words, sizeof words, 0) != sizeof words ||
        le64toh(words[WORD_FORMAT]) != LEDGER_FORMAT || words[WORD_CHECK] != check_word(words))
        return;
    ledger->usage = (struct cache_usage){le64toh(words[WORD_ENTRIES]), le64toh(words[WORD_BYTES])};
    ledger->counted = (int64_t)le64toh(words[WORD_COUNTED]);
}

bool ledger_write(const struct folder *folder, const struct ledger *ledger) {
    uint64_t words[WORD_COUNT] = {[WORD_FORMAT] = htole64(LEDGER_FORMAT),
                                  [WORD_ENTRIES] = htole64(ledger->usage.entries),
                                  [WORD_BYTES] = htole64(ledger->usage.bytes),
                                  [WORD_COUNTED] = htole64((uint64_t)ledger->counted)};
    words[WORD_CHECK] = check_word(words);
    if (ledger->file < 0) /* then every write lists the folder */
        return true;
    if (!file_size_allowed(sizeof words) ||
        pwrite(ledger->file, words, sizeof words, 0) != sizeof words)
        return folder_fail(folder, LOCK_FILE_NAME, "write");
    return true;
}

void ledger_close(struct ledger *ledger) {
    lock_file_close(ledger->file);
}
