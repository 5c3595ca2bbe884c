/* A running total of the writable folder, so that a write need not list it. The total may be too
 * high, which only brings the next listing forward. */
#ifndef STREW_CACHE_LEDGER_H
#define STREW_CACHE_LEDGER_H

#include "cache/folder.h"

struct ledger {
    int file;
    struct cache_usage usage;
    int64_t counted; /* when the folder was last listed, in seconds since 1970; 0 if never */
};

/* Locks and reads it. After a bounded wait it goes on without the lock. */
void ledger_open(const struct folder *folder, struct ledger *ledger);
bool ledger_write(const struct folder *folder, const struct ledger *ledger);
void ledger_close(struct ledger *ledger);

#endif
