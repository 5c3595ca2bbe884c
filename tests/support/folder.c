#include "tests/support/folder.h"

#include <ftw.h>

#include "tests/support/require.h"

void folder_create(char path[PATH_MAX]) {
    const char *parent = getenv("TEST_TMPDIR");
    (void)snprintf(path, PATH_MAX, "%s/strew-test-XXXXXX", parent ? parent : P_tmpdir);
    REQUIRE(mkdtemp(path), "%s", path);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    return remove(path);
}

void folder_remove(const char *path) {
    REQUIRE(nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0, "%s", path);
}
