/* The way into the host driver: finding functions, the checks of every call, and faults. */
#include "tests/host_driver/driver.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

struct host_control host_control = {
    .card = {.sm = 90,
             .multiprocessors = 2,
             .threads_per_multiprocessor = 2048,
             .shared_per_multiprocessor = 228 << 10,
             .shared_per_block = 227 << 10,
             .l2_size = 50 << 20,
             .memory = 1 << 30},
    .driver_version = 13000,
    .nvrtc_version = 13000,
    .nvrtc_highest_sm = 121,
    .find_leak = context_find_leak,
};

struct object *host_objects;

static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;

/* Like the real driver, this one does not work in the child of a fork. */
static pid_t initialised_in;

static void take_lock(void) {
    REQUIRE(pthread_mutex_lock(&lock) == 0, "a callback called the driver");
}

static bool fault_strikes(const char *function) {
    struct host_fault *fault = &host_control.fault;
    if (fault->countdown == 0 || (fault->function && !strstr(function, fault->function)) ||
        --fault->countdown > 0)
        return false;
    fault->struck = function;
    return true;
}

static CUresult inject_fault(const char *function) {
    if (!fault_strikes(function))
        return CUDA_SUCCESS;
    int result = host_control.fault.result;
    if (result >= CUDA_ERROR_ILLEGAL_ADDRESS)
        host_control.sticky_error = result;
    if (result)
        return (CUresult)result;
    return strstr(function, "alloc") ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_ERROR_OPERATING_SYSTEM;
}

static CUresult check_state(unsigned traits) {
    if (!(traits & CALL_BEFORE_INIT) && initialised_in != getpid())
        return CUDA_ERROR_NOT_INITIALIZED;
    if (!(traits & CALL_IN_CONTEXT))
        return CUDA_SUCCESS;
    if (!object_is(context_current(), OBJECT_CONTEXT))
        return CUDA_ERROR_INVALID_CONTEXT;
    if (host_control.sticky_error)
        return (CUresult)host_control.sticky_error;
    streams_advance();
    return traits & CALL_UNSAFE_IN_CAPTURE ? captures_check_unsafe_call() : CUDA_SUCCESS;
}

struct entry call_enter(const char *function, unsigned traits) {
    take_lock();
    struct entry entry = {.refusal = check_state(traits)};
    if (entry.refusal == CUDA_SUCCESS)
        *(traits & CALL_RELEASES ? &entry.result : &entry.refusal) =
            inject_fault(function + strlen("host_"));
    return entry;
}

void call_leave(struct entry *entry) {
    (void)entry;
    pthread_mutex_unlock(&lock);
}

void call_pause(void) {
    pthread_mutex_unlock(&lock);
    usleep(1000);
    take_lock();
}

bool call_is_struck(const char *function) {
    take_lock();
    bool is_struck = fault_strikes(function);
    pthread_mutex_unlock(&lock);
    return is_struck;
}

void *object_create(enum object_kind kind, size_t size, void (*finish)(void *object)) {
    static uint64_t serial;
    struct object *object = require_memory(1, size);
    *object = (struct object){kind, ++serial, context_current(), finish, host_objects};
    host_objects = object;
    return object;
}

void object_destroy(void *object) {
    struct object **link = &host_objects;
    while (*link != object)
        link = &(*link)->next;
    struct object *found = *link;
    *link = found->next;
    if (found->finish)
        found->finish(found);
    free(found);
}

bool object_is(const void *handle, enum object_kind kind) {
    for (const struct object *object = host_objects; object; object = object->next)
        if (object == handle)
            return object->kind == kind;
    return false;
}

void *object_by_serial(uint64_t serial) {
    struct object *object = host_objects;
    while (object && object->serial != serial)
        object = object->next;
    return object;
}

const char *object_kind_name(enum object_kind kind) {
#define X(constant, name) name,
    return (const char *[]){OBJECT_KINDS(X)}[kind];
#undef X
}

CUresult host_init(unsigned flags) {
    ENTER(CALL_BEFORE_INIT);
    if (!initialised_in)
        initialised_in = getpid();
    return flags ? CUDA_ERROR_INVALID_VALUE : check_state(CALL_PLAIN);
}

CUresult host_get_version(int *version) {
    ENTER(CALL_BEFORE_INIT);
    *version = host_control.driver_version;
    return CUDA_SUCCESS;
}

CUresult host_get_error_name(CUresult result, const char **name) {
#define NAME(error)                                                                                \
    case error:                                                                                    \
        *name = #error;                                                                            \
        return CUDA_SUCCESS
    switch (result) {
        NAME(CUDA_ERROR_INVALID_VALUE);
        NAME(CUDA_ERROR_OUT_OF_MEMORY);
        NAME(CUDA_ERROR_NOT_INITIALIZED);
        NAME(CUDA_ERROR_NO_DEVICE);
        NAME(CUDA_ERROR_INVALID_DEVICE);
        NAME(CUDA_ERROR_INVALID_IMAGE);
        NAME(CUDA_ERROR_INVALID_CONTEXT);
        NAME(CUDA_ERROR_NO_BINARY_FOR_GPU);
        NAME(CUDA_ERROR_OPERATING_SYSTEM);
        NAME(CUDA_ERROR_INVALID_HANDLE);
        NAME(CUDA_ERROR_NOT_FOUND);
        NAME(CUDA_ERROR_ILLEGAL_ADDRESS);
        NAME(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
        NAME(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
        NAME(CUDA_ERROR_CAPTURED_EVENT);
    default:
        *name = NULL;
        return CUDA_ERROR_INVALID_VALUE;
    }
#undef NAME
}

/* A name or version that is not here is no failure: it gives NULL, as in the real driver. */
EXPORT CUresult cuGetProcAddress_v2(const char *symbol, void **pfn, int cudaVersion,
                                    cuuint64_t flags,
                                    CUdriverProcAddressQueryResult *symbolStatus) {
    (void)flags;
    static const struct {
        const char *symbol;
        int version;
        void *function;
    } FUNCTIONS[] = {
#define X(field, name, since) {#name, since, (void *)host_##field},
        ALL_DRIVER_FUNCTIONS(X)
#undef X
            {"cuStreamGetGreenCtx", 12040, (void *)host_stream_get_green_context},
    };
    *pfn = NULL;
    for (size_t i = 0; i < sizeof FUNCTIONS / sizeof *FUNCTIONS; i++)
        if (strcmp(FUNCTIONS[i].symbol, symbol) == 0 && FUNCTIONS[i].version == cudaVersion)
            *pfn = FUNCTIONS[i].function;
    if (call_is_struck("get_proc_address"))
        *pfn = NULL;
    if (symbolStatus)
        *symbolStatus = *pfn ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}
