/* Keeping the writable folder within its bounds. */
#ifndef STREW_CACHE_EVICT_H
#define STREW_CACHE_EVICT_H

#include "cache/ledger.h"

/* Makes room for one more entry, and enters it in the ledger. */
bool evict_for_entry(const struct folder *folder, struct ledger *ledger, uint64_t bytes);

#endif
