/* The CUDA back end on the host driver, where each kernel costs a run of the C++ compiler. */
#include "tests/conformance/cuda_profiles.h"

#define X(...) CONFORMANCE_TEST(host, RIG_HOST, 1, __VA_ARGS__)
CUDA_PROFILES(X)

/* The oldest architecture, with the least shared memory, and more multiprocessors than work. */
static const struct host_card TURING = {.sm = 75,
                                        .multiprocessors = 40,
                                        .threads_per_multiprocessor = 1024,
                                        .shared_per_multiprocessor = 64 << 10,
                                        .shared_per_block = 64 << 10,
                                        .l2_size = 4 << 20,
                                        .memory = 1 << 30};

X(chosen_on_turing, .card = &TURING, .families = 6, .cases = 6, .max_elements = 100000)

#define WORKED(...) WORKED_TEST(host, RIG_HOST, __VA_ARGS__)
WORKED_EXAMPLES(WORKED)
