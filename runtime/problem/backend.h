/* What the API needs of a device. A back end puts each base struct first in a struct of its own. */
#ifndef STREW_RUNTIME_PROBLEM_BACKEND_H
#define STREW_RUNTIME_PROBLEM_BACKEND_H

#include <stddef.h>
#include <stdint.h>

#include "runtime/base/counters.h"
#include "runtime/base/text.h"
#include "runtime/problem/problem.h"
#include "runtime/settings/settings.h"

/* Any number of threads. */
struct device {
    const struct backend *backend;
    struct counters *counters;
    char name[24];
    char description[320];
};

struct label_book;

/* The device's side of a stream. One thread at a time. */
struct queue {
    struct device *device;
    void *native;                    /* the CUstream, or NULL */
    uint64_t call;                   /* the number of the call being run, kept by the API */
    const struct label_book *labels; /* to which that number may refer; the API's too */
};

/* One problem, ready to run. Never changes, so any number of threads may run it. */
struct step {
    struct device *device;
    const char *strategy;
    size_t workspace_size;
    size_t alignment; /* of out, data and updates; at most the problem's */
};

/* What a step is made under. */
struct terms {
    const struct settings *settings;
    int64_t scratch_limit; /* what its call has left of the setting; 0: none */
};

struct passes;
struct program;

struct named_address {
    const char *name;
    void **address;
};

struct backend {
    void (*device_destroy)(struct device *device);
    strew_status (*device_sync)(
        struct device *device); /* NULL if calls finish before they return */
    strew_status (*alloc)(struct device *device, size_t bytes, void **memory);
    void (*free)(struct device *device, void *memory);
    /* Replaces each address with the device's own for that memory, or refuses one that the device
     * cannot reach. NULL if it shares the host's addresses. */
    strew_status (*find_addresses)(struct queue *queue, const struct named_address *addresses,
                                   int count);

    /* `wrapped` points to the caller's CUstream, or is NULL for a stream of our own. */
    strew_status (*queue_create)(struct device *device, void *const *wrapped, struct queue **queue);
    void (*queue_destroy)(struct queue *queue);
    strew_status (*queue_sync)(struct queue *queue);
    strew_status (*queue_poll)(struct queue *queue);
    /* The queue's own memory, for the steps of one call. */
    strew_status (*queue_scratch)(struct queue *queue, size_t bytes, void **scratch);
    strew_status (*copy)(struct queue *queue, void *to, const void *from, size_t bytes);

    strew_status (*step_create)(struct device *device, const struct problem *problem,
                                struct terms terms, struct step **step);
    void (*step_destroy)(struct step *step);
    /* Appends whole lines: why the strategy was chosen, and what it runs. */
    strew_status (*step_explain)(const struct step *step, const struct settings *settings,
                                 bool with_source, struct text *text);

    /* `problem` is the step's own, or that with fewer entries: a smaller extent, perhaps 1 or 0,
     * in the outermost entry dimension. With offsets it may have fewer places too, but not none. If
     * the step needs a workspace and `buffers` has none, the queue's scratch serves. Nothing else
     * here may allocate. */
    strew_status (*step_run)(const struct step *step, struct queue *queue,
                             const struct problem *problem, const struct buffers *buffers);

    /* The same for a fused pass of a formula. The program outlives its step. A run is given any
     * workspace that the step needs. */
    strew_status (*program_create)(struct device *device, const struct program *program,
                                   struct terms terms, struct step **step);
    void (*program_destroy)(struct step *step);
    strew_status (*program_explain)(const struct step *step, const struct settings *settings,
                                    bool with_source, struct text *text);
    strew_status (*program_run)(const struct step *step, struct queue *queue, const int64_t *words,
                                void *workspace);
    /* A hint that steps will be made for all of these, whose kernels may then compile side by side.
     * It may be NULL. */
    void (*expect_passes)(struct device *device, const struct passes *passes,
                          const struct settings *settings);
    bool adds_atomically;
    bool stores_entries; /* in a pass that reduces them */
    bool has_fast_maps;  /* which beat a fused pass unless that saves whole passes */
};

/* `counters` outlives the device; `settings` does not. */
strew_status cpu_device_create(const struct settings *settings, struct counters *counters,
                               struct device **device);

/* A negative ordinal means the current context's device, else the first. */
strew_status cuda_device_create(int ordinal, const struct settings *settings,
                                struct counters *counters, struct device **device);

/* A device that only compiles, for an architecture such as 90. It has no queues or memory. */
strew_status cuda_target_create(int sm, struct counters *counters, struct device **device);

/* STREW_ERROR_SETTING unless `name` is empty or that of a strategy. They need no device. */
strew_status cpu_strategy_check(const char *name);
strew_status cuda_strategy_check(const char *name);

/* True of both kinds. */
bool device_is_cuda(const struct device *device);

#endif
