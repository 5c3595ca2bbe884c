/* What the parts of the host driver share: its one lock, and the objects that it has handed out. */
#ifndef STREW_TESTS_HOST_DRIVER_DRIVER_H
#define STREW_TESTS_HOST_DRIVER_DRIVER_H

#include <stdbool.h>

#include "tests/host_driver/control.h"
#include "tests/host_driver/functions.h"
#include "tests/support/require.h"

#define EXPORT __attribute__((visibility("default")))

EXPORT extern struct host_control host_control;

/* Each function is named for its field in the table, and has the signature of its version. */
#define X(field, symbol, version) __typeof__(*(PFN_##symbol##_v##version)0) host_##field;
ALL_DRIVER_FUNCTIONS(X)
#undef X
CUresult host_stream_get_green_context(CUstream handle, void **green); /* there are none */

enum call_traits {
    CALL_PLAIN = 0,
    CALL_BEFORE_INIT = 1,
    CALL_IN_CONTEXT = 2,
    CALL_UNSAFE_IN_CAPTURE = 4,
    /* An injected fault changes only the result, or no caller could avoid a leak. */
    CALL_RELEASES = 8,
};

struct entry {
    CUresult refusal;
    CUresult result; /* what a call that releases returns when it has done so */
};

struct entry call_enter(const char *function, unsigned traits);
void call_leave(struct entry *entry);

/* Holds the lock until the function returns. */
#define ENTER(traits)                                                                              \
    __attribute__((cleanup(call_leave))) struct entry entry = call_enter(__func__, traits);        \
    if (entry.refusal != CUDA_SUCCESS)                                                             \
    return entry.refusal

/* Lets other threads into the driver for a moment. */
void call_pause(void);

/* For NVRTC's functions, which run outside the lock. */
bool call_is_struck(const char *function);

#define OBJECT_KINDS(X)                                                                            \
    X(OBJECT_CONTEXT, "context")                                                                   \
    X(OBJECT_DEVICE_MEMORY, "block of device memory")                                              \
    X(OBJECT_PINNED_MEMORY, "block of pinned memory")                                              \
    X(OBJECT_MODULE, "module")                                                                     \
    X(OBJECT_STREAM, "stream")                                                                     \
    X(OBJECT_EVENT, "event")                                                                       \
    X(OBJECT_GRAPH, "graph")                                                                       \
    X(OBJECT_USER, "user object")

enum object_kind {
#define X(constant, name) constant,
    OBJECT_KINDS(X)
#undef X
};

/* The first member of whatever a handle points to. */
struct object {
    enum object_kind kind;
    uint64_t serial; /* never reused, unlike the address */
    CUcontext context;
    void (*finish)(void *object); /* may be NULL */
    struct object *next;
};

/* The newest first. */
extern struct object *host_objects;

/* Zeroed, and owned by the current context. */
void *object_create(enum object_kind kind, size_t size, void (*finish)(void *object));
void object_destroy(void *object);
bool object_is(const void *handle, enum object_kind kind);
void *object_by_serial(uint64_t serial); /* NULL once it is destroyed */
const char *object_kind_name(enum object_kind kind);

CUcontext context_current(void);
const char *context_find_leak(void);

/* Something that a stream or a graph runs. It is copied as `size` plain bytes. */
struct work {
    size_t size;
    bool (*run)(const struct work *work); /* false if it must wait, and be tried again */
    struct work *next;
};

void work_append(struct work **list, const struct work *work);

/* Runs `work` at once unless the stream is held up or captures. */
CUresult stream_submit(CUstream handle, const struct work *work);
void streams_advance(void);
void streams_drain(void);

struct CUstream_st {
    struct object object;
    struct work *queue;
    CUgraph capture;
};

/* NULL for a bad handle. */
struct CUstream_st *stream_find(CUstream handle);

CUresult capture_add(CUgraph capture, const struct work *work);
CUresult capture_invalidate(CUgraph capture);

/* Invalidates the captures that forbid this thread an unsafe call. */
CUresult captures_check_unsafe_call(void);

#endif
