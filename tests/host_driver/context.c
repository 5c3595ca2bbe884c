/* The one device, and its contexts. */
#include "tests/host_driver/driver.h"

enum { MAX_DEPTH = 16 };

struct CUctx_st {
    struct object object;
};

static _Thread_local CUcontext stack[MAX_DEPTH];
static _Thread_local int depth;

static CUcontext primary;
static int primary_references;

/* Something that only the end of its context released. */
static const char *abandoned;

CUresult host_device_get_count(int *count) {
    ENTER(CALL_PLAIN);
    *count = 1;
    return CUDA_SUCCESS;
}

CUresult host_device_get(CUdevice *device, int ordinal) {
    ENTER(CALL_PLAIN);
    *device = 0;
    return ordinal == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult host_device_get_name(char *name, int size, CUdevice device) {
    ENTER(CALL_PLAIN);
    (void)snprintf(name, size, "host driver");
    return device == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

static int attribute_value(CUdevice_attribute attribute) {
    const struct host_card *card = &host_control.card;
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        return card->sm / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
        return card->sm % 10;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
        return card->multiprocessors;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:
        return card->threads_per_multiprocessor;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR:
        return card->shared_per_multiprocessor;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
        return card->shared_per_block;
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE:
        return card->l2_size;
    /* An H100's clocks, and its share of the memory bus for each multiprocessor. */
    case CU_DEVICE_ATTRIBUTE_CLOCK_RATE:
        return 1980000;
    case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE:
        return 2619000;
    case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH:
        return 5120 * card->multiprocessors / 132;
    case CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS:
        return 0;
    default:
        REQUIRE(false, "the host driver does not know device attribute %d", attribute);
    }
}

CUresult host_device_get_attribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    ENTER(CALL_PLAIN);
    *value = attribute_value(attribute);
    return device == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

/* In a context with a sticky error nothing can be released, so nothing counts as abandoned. */
static void context_finish(void *context) {
    for (struct object *object = host_objects, *next = NULL; object; object = next) {
        next = object->next;
        if (object->context != context)
            continue;
        if (!host_control.sticky_error)
            abandoned = object_kind_name(object->kind);
        object_destroy(object);
    }
    host_control.sticky_error = 0;
}

static CUcontext context_create(void) {
    CUcontext context = object_create(OBJECT_CONTEXT, sizeof *context, context_finish);
    context->object.context = NULL;
    return context;
}

CUcontext context_current(void) {
    return depth ? stack[depth - 1] : NULL;
}

const char *context_find_leak(void) {
    const char *leak = abandoned;
    abandoned = NULL;
    if (!leak && host_objects)
        return object_kind_name(host_objects->kind);
    return !leak && depth ? "context on this thread's stack" : leak;
}

CUresult host_primary_context_retain(CUcontext *context, CUdevice device) {
    ENTER(CALL_PLAIN);
    if (device != 0)
        return CUDA_ERROR_INVALID_DEVICE;
    if (primary_references++ == 0)
        primary = context_create();
    *context = primary;
    return CUDA_SUCCESS;
}

CUresult host_primary_context_release(CUdevice device) {
    ENTER(CALL_RELEASES);
    REQUIRE(device == 0 && primary_references > 0, "the primary context was not retained");
    if (--primary_references == 0)
        object_destroy(primary);
    return entry.result;
}

static CUresult push(CUcontext context) {
    if (!object_is(context, OBJECT_CONTEXT))
        return CUDA_ERROR_INVALID_CONTEXT;
    REQUIRE(depth < MAX_DEPTH, "contexts are pushed and never popped");
    stack[depth++] = context;
    return CUDA_SUCCESS;
}

CUresult host_context_create(CUcontext *context, unsigned flags, CUdevice device) {
    ENTER(CALL_PLAIN);
    (void)flags, (void)device;
    *context = context_create();
    return push(*context);
}

CUresult host_context_destroy(CUcontext context) {
    ENTER(CALL_RELEASES);
    REQUIRE(object_is(context, OBJECT_CONTEXT), "%p is no context", (void *)context);
    depth -= context_current() == context;
    object_destroy(context);
    return entry.result;
}

CUresult host_context_get_current(CUcontext *context) {
    ENTER(CALL_PLAIN);
    *context = context_current();
    return CUDA_SUCCESS;
}

CUresult host_context_get_device(CUdevice *device) {
    ENTER(CALL_PLAIN);
    *device = 0;
    return depth ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult host_context_get_id(CUcontext context, unsigned long long *id) {
    ENTER(CALL_PLAIN);
    if (!object_is(context, OBJECT_CONTEXT))
        return CUDA_ERROR_INVALID_CONTEXT;
    *id = context->object.serial;
    return CUDA_SUCCESS;
}

CUresult host_context_push(CUcontext context) {
    ENTER(CALL_PLAIN);
    return push(context);
}

CUresult host_context_pop(CUcontext *context) {
    ENTER(CALL_RELEASES);
    REQUIRE(depth > 0, "a context was popped that was never pushed");
    if (context)
        *context = context_current();
    depth--;
    return entry.result;
}
