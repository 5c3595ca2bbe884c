/* How the driver, in C, and a kernel that the host compiler built, in C++, see each other. */
#ifndef STREW_TESTS_HOST_DRIVER_KERNEL_H
#define STREW_TESTS_HOST_DRIVER_KERNEL_H

enum { HOST_WARP_SIZE = 32, HOST_MAX_PARAMETERS = 32 };

struct host_index {
    unsigned x;
};

/* What the running thread sees of the GPU. */
struct host_machine {
    struct host_index thread, block, block_size, grid_size;
    unsigned char *dynamic_shared;
    /* Lets another thread run. One that `is_waiting` makes no progress by itself. */
    void (*yield)(int is_waiting);
    void (*block_sync)(void);
    unsigned (*block_count)(int vote);
    /* Waits for all lanes, which must name the same primitive. Gives the value of each, and then a
     * word with a bit for each that is not 0. */
    const unsigned *(*warp_exchange)(const char *primitive, unsigned value);
};

/* Each module exports one, as `host_kernel`. */
struct host_kernel {
    const char *name;
    int sm;
    int max_threads;
    void (*run)(void **parameters);
    unsigned char *static_shared_start, *static_shared_end;
    int parameter_count;
    unsigned parameter_sizes[HOST_MAX_PARAMETERS];
    struct host_machine machine;
};

#endif
