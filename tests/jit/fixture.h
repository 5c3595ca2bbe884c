/* A sandbox with small templates of its own, built by the echoing NVRTC 13. Each build makes a new
 * jit, as a new process would. */
#ifndef STREW_TESTS_JIT_FIXTURE_H
#define STREW_TESTS_JIT_FIXTURE_H

#include <criterion/criterion.h>
#include <string.h>

#include "runtime/jit/jit.h"
#include "tests/cache/sandbox.h"

#define JIT_SUITE(name)                                                                            \
    TestSuite(name, .init = fixture_start, .fini = sandbox_leave, .timeout = 120)
#define ENTRIES "cache/*.strew"
#define ASSERT_HAS(text, part) cr_assert(strstr(text, part), "no \"%s\" in: %s", part, text)

extern struct settings settings;
extern struct counters counters;
extern struct jit_target target;
extern enum jit_mode mode;
extern char code[16384];  /* of the latest build's last kernel */
extern char logged[8192]; /* warnings */

void fixture_start(void);
void set(const char *name, const char *value);

/* 12 or 13. */
const char *echo_path(int major);

/* "first.cu" includes "common.cuh", which includes "deep.h". "second.cu" includes nothing. */
strew_status build(const char *name, const char *defines);
strew_status build_all(const struct kernel_spec *specs, size_t count);

/* By any process. */
size_t compiles(void);

/* Builds "first", which must succeed, and says whether that took a compile. */
bool first_compiles(void);

#endif
