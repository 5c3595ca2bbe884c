/* A sandbox in which kernels are compiled by the echoing NVRTC, which takes no time. */
#ifndef STREW_TESTS_DEPLOY_FIXTURE_H
#define STREW_TESTS_DEPLOY_FIXTURE_H

#include <criterion/criterion.h>
#include <string.h>

#include "strew.h"
#include "tests/cache/sandbox.h"

/* Under ASan, one search over all sizes takes minutes. The suites of a program share one limit,
 * because Criterion's runner leaks memory when they differ. */
enum { DEPLOY_SECONDS = 600 };

#define DEPLOY_SUITE(name)                                                                         \
    TestSuite(name, .init = fixture_start, .fini = fixture_end, .timeout = DEPLOY_SECONDS)
#define ASSERT_OK(call) cr_assert_eq(call, STREW_OK, "%s", strew_last_error())
#define ASSERT_HAS(text, part) cr_assert(strstr(text, part), "no \"%s\" in: %s", part, text)

extern strew_config *config;
extern strew_runtime *runtime;
extern char warnings[4096];

void fixture_start(void);
void fixture_end(void);

/* Replaces `runtime`, as a new process would. Settings hold for all later restarts too. */
void restart(const char *device);
void set(const char *name, const char *value);

uint64_t counter(const char *name);
strew_status compile(const char *problem, unsigned flags);

/* Makes a plan and destroys it. */
strew_status plan(const char *problem);

/* Of a plan that must succeed. It lasts until the next call. */
const char *explain(const char *problem);

#endif
