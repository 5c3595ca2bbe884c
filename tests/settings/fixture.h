/* A config with nothing but defaults, in a sandbox. */
#ifndef STREW_TESTS_SETTINGS_FIXTURE_H
#define STREW_TESTS_SETTINGS_FIXTURE_H

#include <criterion/criterion.h>
#include <string.h>

#include "strew.h"
#include "tests/cache/sandbox.h"

#define SETTINGS_SUITE(name) TestSuite(name, .init = fixture_start, .fini = fixture_stop)
#define ASSERT_ERROR_HAS(part)                                                                     \
    cr_assert(strstr(strew_last_error(), part), "no \"%s\" in: %s", part, strew_last_error())

extern strew_config *config;

void fixture_start(void);
void fixture_stop(void);

/* Replaces `config`. */
strew_status config_remake(unsigned flags);

const char *value_of(const char *name);
const char *origin_of(const char *name);

#endif
