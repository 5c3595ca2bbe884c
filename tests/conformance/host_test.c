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

/* Where even small problems take the ways that are meant for tensors beyond the L2 cache. */
static const struct host_card NO_CACHE = {.sm = 90,
                                          .multiprocessors = 2,
                                          .threads_per_multiprocessor = 2048,
                                          .shared_per_multiprocessor = 64 << 10,
                                          .shared_per_block = 64 << 10,
                                          .l2_size = 8,
                                          .memory = 1 << 30};

X(linked_messages, .strategy = "grouped", .card = &NO_CACHE, .families = 4,
  .ops = ONLY(STREW_SCATTER), .sorted = NEVER, .has = WITH_SOURCE | WITH_WEIGHTS,
  .dtypes = ONLY(STREW_F32) | ONLY(STREW_BF16))

/* Too little shared memory for buckets, so that dense groups take the radix sort as well. */
static const struct host_card NO_BUCKETS = {.sm = 90,
                                            .multiprocessors = 2,
                                            .threads_per_multiprocessor = 2048,
                                            .shared_per_multiprocessor = 48 << 10,
                                            .shared_per_block = 48 << 10,
                                            .l2_size = 50 << 20,
                                            .memory = 1 << 30};

X(dense_by_radix, .strategy = "grouped", .card = &NO_BUCKETS, .families = 4, .cases = 4,
  .ops = SCATTERS, .unique = NEVER, .min_entries = 1 << 14, .max_lines = 2, .max_elements = 200000)

X(staged_in_two_passes, .card = &NO_CACHE, .strategy = "staged", .families = 4, .ops = SCATTERS,
  .max_places = 8, .deterministic = NEVER, .groups = NEVER)

#define WORKED(...) WORKED_TEST(host, RIG_HOST, __VA_ARGS__)
WORKED_EXAMPLES(WORKED)
