/* What tests can change and see in the host driver. It exports one of these as `host_control`. */
#ifndef STREW_TESTS_HOST_DRIVER_CONTROL_H
#define STREW_TESTS_HOST_DRIVER_CONTROL_H

#include <stddef.h>
#include <stdint.h>

struct host_card {
    int sm;
    int multiprocessors;
    int threads_per_multiprocessor;
    int shared_per_multiprocessor;
    int shared_per_block; /* with the opt-in */
    int l2_size;
    size_t memory;
};

/* One call that fails. */
struct host_fault {
    int64_t countdown;    /* 1 fails the next call, 2 the one after it, and 0 none */
    const char *function; /* counts only names that hold this, as "launch" or "nvrtc"; or NULL */
    int result;           /* a CUresult, or 0 for one that suits the function; 700 and up stick */
    const char *struck;   /* set to the function that failed */
};

/* Change it only while no other thread calls the driver. */
struct host_control {
    struct host_card card;
    int driver_version;
    int nvrtc_version;    /* 13000 for 13.0 */
    int nvrtc_highest_sm; /* the newest architecture that it compiles for */
    uint64_t seed;        /* of the order of blocks and threads; every launch moves it on */
    struct host_fault fault;
    const void *registered; /* host memory that the device sees at `mapped` */
    void *mapped;
    int sticky_error; /* what calls that need the context return, or 0 */

    /* The kind of something that was created and not yet destroyed, or NULL. */
    const char *(*find_leak)(void);
};

#endif
