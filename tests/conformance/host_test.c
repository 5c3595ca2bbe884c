/* The CUDA back end on the host driver, where each kernel costs a run of the C++ compiler. */
#include "tests/conformance/cuda_profiles.h"

#define X(...) CONFORMANCE_TEST(host, RIG_HOST, 1, __VA_ARGS__)
CUDA_PROFILES(X)
