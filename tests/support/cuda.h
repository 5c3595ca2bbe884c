/* The Driver API, for tests that play the part of a program with CUDA code of its own. */
#ifndef STREW_TESTS_SUPPORT_CUDA_H
#define STREW_TESTS_SUPPORT_CUDA_H

#include "tests/host_driver/functions.h"
#include "tests/support/require.h"

struct cuda {
#define X(field, symbol, version) PFN_##symbol##_v##version field;
    ALL_DRIVER_FUNCTIONS(X)
#undef X
    void *library;
};

/* Filled by cuda_open. */
extern struct cuda cu;

/* Opens and initialises a driver that must exist. No context becomes current. */
void cuda_open(const char *path);

#define REQUIRE_CU(call)                                                                           \
    do {                                                                                           \
        CUresult required = (call);                                                                \
        REQUIRE(required == CUDA_SUCCESS, "%s gave %d", #call, required);                          \
    } while (0)

#endif
