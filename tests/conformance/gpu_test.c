/* The CUDA back end on a real GPU. The tests run side by side, each in its own process. */
#include "tests/conformance/cuda_profiles.h"

#define X(...) CONFORMANCE_TEST(gpu, RIG_GPU, 2, __VA_ARGS__)
CUDA_PROFILES(X)

#define WORKED(...) WORKED_TEST(gpu, RIG_GPU, __VA_ARGS__)
WORKED_EXAMPLES(WORKED)
