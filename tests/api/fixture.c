#include "tests/api/fixture.h"

strew_runtime *runtime;
strew_stream *stream;

void fixture_open(void) {
    strew_config *config = NULL;
    ASSERT_OK(strew_config_create(STREW_CONFIG_NO_FILE | STREW_CONFIG_NO_ENVIRONMENT, &config));
    ASSERT_OK(strew_runtime_create("cpu", config, &runtime));
    ASSERT_OK(strew_stream_create(runtime, &stream));
    strew_config_destroy(config);
}

void fixture_close(void) {
    strew_stream_destroy(stream);
    strew_runtime_destroy(runtime);
}

void expect_failure(strew_status status, strew_status expected, const char *words) {
    cr_expect_eq(status, expected, "%s for \"%s\"", strew_status_name(status), words);
    cr_expect(strstr(strew_last_error(), words), "no \"%s\" in: %s", words, strew_last_error());
}
