#include "tests/settings/fixture.h"

#include "tests/support/require.h"

strew_config *config;

void fixture_start(void) {
    sandbox_enter();
    REQUIRE_OK(config_remake(0));
}

void fixture_stop(void) {
    strew_config_destroy(config);
    sandbox_leave();
}

strew_status config_remake(unsigned flags) {
    strew_config_destroy(config);
    return strew_config_create(flags, &config);
}

const char *value_of(const char *name) {
    const char *value;
    REQUIRE_OK(strew_config_get(config, name, &value, NULL));
    return value;
}

const char *origin_of(const char *name) {
    const char *origin;
    REQUIRE_OK(strew_config_get(config, name, NULL, &origin));
    return origin;
}
