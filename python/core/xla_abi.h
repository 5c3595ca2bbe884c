/* The part of XLA's foreign function interface that strew uses, so that no build needs XLA's own
 * header. The layouts are those of its versions 0.3 and 0.4, and tests/python/xla_abi_test.py
 * compares them with the installed jaxlib's. */
#ifndef STREW_PYTHON_XLA_ABI_H
#define STREW_PYTHON_XLA_ABI_H

#include <stddef.h>
#include <stdint.h>

enum { XLA_MAJOR = 0, XLA_NEWEST_MINOR = 4 };
enum { XLA_EXTENSION_METADATA = 1, XLA_ATTRIBUTE_STRING = 4 };

enum xla_code {
    XLA_INVALID_ARGUMENT = 3,
    XLA_RESOURCE_EXHAUSTED = 8,
    XLA_FAILED_PRECONDITION = 9,
    XLA_OUT_OF_RANGE = 11,
    XLA_INTERNAL = 13,
};

struct xla_error; /* NULL is success, and XLA frees one that a handler returns */
struct xla_context;

/* Most structs start with this. Some that XLA makes go on beyond what is declared here. */
struct xla_head {
    size_t size;
    struct xla_extension *extension;
};

/* For a struct that is passed to XLA. */
#define XLA_REQUEST(type, ...) ((struct type){.head.size = sizeof(struct type), __VA_ARGS__})

struct xla_version {
    struct xla_head head;
    int major, minor;
};

struct xla_metadata {
    size_t size;
    struct xla_version version;
    uint32_t traits;
};

struct xla_extension {
    size_t size;
    int kind;
    struct xla_extension *next;
    struct xla_metadata *metadata; /* if it is of that kind */
};

struct xla_text {
    const char *bytes; /* with no 0 at the end */
    size_t length;
};

struct xla_buffer {
    struct xla_head head;
    int dtype;
    void *data;
};

struct xla_buffers {
    struct xla_head head;
    int64_t count;
    int *kinds;
    struct xla_buffer **each;
};

struct xla_attributes {
    struct xla_head head;
    int64_t count;
    int *kinds;
    struct xla_text **names;
    void **values;
};

struct xla_frame {
    struct xla_head head;
    const struct xla_api *api;
    struct xla_context *context;
    int stage;
    struct xla_buffers operands, results;
    struct xla_attributes attributes;
};

struct xla_make_error {
    struct xla_head head;
    const char *message;
    enum xla_code code;
};

struct xla_get_stream {
    struct xla_head head;
    struct xla_context *context;
    void *stream;
};

struct xla_get_device {
    struct xla_head head;
    struct xla_context *context;
    int32_t ordinal;
};

struct xla_allocate {
    struct xla_head head;
    struct xla_context *context;
    size_t bytes, alignment;
    void *memory;
};

struct xla_release {
    struct xla_head head;
    struct xla_context *context;
    size_t bytes;
    void *memory;
};

struct xla_api {
    struct xla_head head;
    struct xla_version version;
    const void *internal;
    struct xla_error *(*make_error)(struct xla_make_error *);
    void *errors_and_handlers[3];
    struct xla_error *(*get_stream)(struct xla_get_stream *);
    void *types_and_state[4];
    struct xla_error *(*allocate)(struct xla_allocate *);
    struct xla_error *(*release)(struct xla_release *);
    void *threads_futures_and_runs[6];
    struct xla_error *(*get_device)(struct xla_get_device *);
};

#endif
