/* Any bytes are refused, or are exactly what their parts encode to. */
#include <string.h>
#include <xxhash.h>

#include "cache/entry.h"
#include "tests/support/require.h"

static void bytes_check(const unsigned char *bytes, size_t size) {
    struct entry entry;
    if (entry_decode(bytes, size, &entry) || !entry.value)
        return;
    REQUIRE(entry_size(&entry) == size, "%zu bytes", size);
    unsigned char *again = require_memory(size, 1);
    entry_encode(&entry, again);
    REQUIRE(memcmp(again, bytes, size) == 0, "%zu bytes", size);
    free(again);
}

int LLVMFuzzerTestOneInput(const unsigned char *bytes, size_t size) {
    bytes_check(bytes, size);

    /* A fuzzer would never get past the checksum by itself. */
    XXH128_canonical_t sum;
    if (size < sizeof sum)
        return 0;
    XXH128_canonicalFromHash(&sum, XXH3_128bits(bytes, size - sizeof sum));
    unsigned char *sealed = require_memory(size, 1);
    memcpy(mempcpy(sealed, bytes, size - sizeof sum), &sum, sizeof sum);
    bytes_check(sealed, size);
    free(sealed);
    return 0;
}
