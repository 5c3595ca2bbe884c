/* The CPU back end. It compiles nothing, so it gets many families. */
#include "tests/conformance/suite.h"

#define X(...) CONFORMANCE_TEST(cpu, RIG_CPU, 4, __VA_ARGS__)
COMMON_PROFILES(X)
X(every_form, .families = 600, .cases = 2, .max_elements = 4000, .max_lines = 60)
X(large, .families = 18, .cases = 1, .max_elements = 1000000)
