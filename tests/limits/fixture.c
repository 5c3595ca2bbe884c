#include "tests/limits/fixture.h"

struct rig rig;

static void *copies[16];
static size_t copy_count;

void *on_device(const void *host, size_t bytes) {
    REQUIRE(copy_count < sizeof copies / sizeof *copies, "too many copies");
    return copies[copy_count++] = rig_upload(&rig, host, bytes);
}

void fixture_free(void) {
    while (copy_count > 0)
        strew_free(rig.runtime, copies[--copy_count]);
}

void fixture_close(void) {
    fixture_free();
    rig_close(&rig);
}
