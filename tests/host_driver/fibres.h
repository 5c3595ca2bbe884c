/* Runs a grid: one block after another, and a block's threads as fibres, both in a random order. */
#ifndef STREW_TESTS_HOST_DRIVER_FIBRES_H
#define STREW_TESTS_HOST_DRIVER_FIBRES_H

#include <stddef.h>
#include <stdint.h>

#include "tests/host_driver/kernel.h"

enum {
    HOST_MAX_THREADS = 1024,
    HOST_POISON = 0xcb, /* fills memory that nothing has written yet */
};

struct grid {
    unsigned blocks;
    unsigned threads;
    unsigned dynamic_shared;
};

/* One at a time. Aborts with a message if the threads deadlock. */
void fibres_run(struct host_kernel *kernel, struct grid grid, void **parameters, uint64_t seed);

#endif
