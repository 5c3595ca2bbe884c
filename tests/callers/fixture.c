#include "tests/callers/fixture.h"

struct rig rig;

static void *blocks[1024];
static size_t block_count;

void fixture_open(void) {
    if (!rig_open(&rig, DEVICE))
        cr_skip_test("no GPU");
}

void fixture_close(void) {
    while (block_count > 0)
        strew_free(rig.runtime, blocks[--block_count]);
    rig_close(&rig);
}

static void *keep(void *block) {
    REQUIRE(block_count < sizeof blocks / sizeof *blocks, "too many blocks");
    return blocks[block_count++] = block;
}

void *device_new(size_t bytes) {
    void *block = NULL;
    REQUIRE_OK(strew_alloc(rig.runtime, bytes, &block));
    return keep(block);
}

void *device_copy(const void *host, size_t bytes) {
    return keep(rig_upload(&rig, host, bytes));
}
