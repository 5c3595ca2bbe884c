#include "api/call/require.h"
#include "api/runtime/config.h"
#include "api/runtime/doubts.h"
#include "runtime/base/error.h"
#include "runtime/jit/disk/upkeep.h"

strew_status strew_cache_list(const strew_config *config, strew_cache_visit_fn *visit, void *user) {
    REQUIRE(visit);
    struct settings settings;
    TRY(config_settings(config, &settings));
    doubt_folders(&settings);
    return disk_list(&settings, visit, user);
}

strew_status strew_cache_prune(const strew_config *config, uint64_t *entries, uint64_t *bytes) {
    struct settings settings;
    TRY(config_settings(config, &settings));
    return disk_sweep(&settings, DISK_PRUNE, entries, bytes);
}

strew_status strew_cache_clear(const strew_config *config, uint64_t *entries, uint64_t *bytes) {
    struct settings settings;
    TRY(config_settings(config, &settings));
    return disk_sweep(&settings, DISK_CLEAR, entries, bytes);
}
