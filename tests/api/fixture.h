/* A runtime and a stream on the CPU, and short ways to describe tensors. */
#ifndef STREW_TESTS_API_FIXTURE_H
#define STREW_TESTS_API_FIXTURE_H

#include <criterion/criterion.h>
#include <string.h>

#include "strew.h"

#define API_SUITE(name) TestSuite(name, .init = fixture_open, .fini = fixture_close)
#define ASSERT_OK(call) cr_assert_eq(call, STREW_OK, "%s", strew_last_error())

void expect_failure(strew_status status, strew_status expected, const char *words);

#define EXPECT_REFUSAL(call, words) expect_failure(call, STREW_ERROR_ARGUMENT, words)

#define LIST(...) ((int64_t[]){__VA_ARGS__})

/* Packed, with the extents given. */
#define TENSOR(address, type, ...) STREW_TENSOR(address, STREW_##type, __VA_ARGS__)

extern strew_runtime *runtime;
extern strew_stream *stream;

void fixture_open(void);
void fixture_close(void);

#endif
