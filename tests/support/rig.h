/* A runtime and a stream on one of the devices that tests run on, with a cache of their own. */
#ifndef STREW_TESTS_SUPPORT_RIG_H
#define STREW_TESTS_SUPPORT_RIG_H

#include <limits.h>
#include <stdbool.h>

#include "strew.h"
#include "tests/host_driver/control.h"

enum rig_kind {
    RIG_CPU,
    RIG_HOST, /* the CUDA back end on the host driver */
    RIG_GPU,
};

struct rig {
    enum rig_kind kind;
    strew_config *config;
    strew_runtime *runtime;
    strew_stream *stream;
    struct host_control *host; /* NULL but on the host driver */
    char cache_dir[PATH_MAX];
    bool owns_cache_dir;
};

/* "cpu", "host" or "gpu". */
const char *rig_name(enum rig_kind kind);

/* The file that serves as libcuda. */
const char *rig_driver_path(enum rig_kind kind);

/* Makes the config, which the test may change before it starts the rig. */
void rig_configure(struct rig *rig, enum rig_kind kind);

/* Makes the runtime and the stream. False means that the test should be skipped: there is no GPU,
 * and STREW_TEST_REQUIRE_GPU is not 1. */
bool rig_start(struct rig *rig);

/* Both of the above. After a skip there is nothing to close. */
bool rig_open(struct rig *rig, enum rig_kind kind);

/* On the host driver this also requires that everything taken from it was given back. */
void rig_close(struct rig *rig);

/* Gives the rig an empty cache that no other test sees. Call it before rig_start. */
void rig_use_empty_cache(struct rig *rig);

uint64_t rig_counter(const struct rig *rig, const char *name);

/* Device memory that holds a copy of `host`. Release it with strew_free. */
void *rig_upload(const struct rig *rig, const void *host, size_t bytes);

/* Syncs the stream, which must have nothing to report. */
void rig_download(const struct rig *rig, void *host, const void *device, size_t bytes);

/* Whether an environment variable is 1. */
bool rig_switch_is_on(const char *variable);

/* An environment variable that holds a positive number, if it is set. */
double rig_number(const char *variable, double otherwise);

/* What the number of random cases is multiplied by. */
double rig_test_scale(void);

#endif
