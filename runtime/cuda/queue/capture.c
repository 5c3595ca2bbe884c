#include "runtime/cuda/queue/capture.h"

#include <semaphore.h>
#include <stdlib.h>

#include "runtime/base/error.h"
#include "runtime/base/lock.h"

struct capture {
    struct capture *next;
    sem_t is_finished; /* posted by the driver when the last graph that uses this is gone */
    struct faults *faults;
    void *scratch;
};

static void release(struct cuda_device *device, struct capture *capture) {
    struct context_scope scope;
    bool has_context = context_enter_relaxed(device, &scope) == STREW_OK;
    faults_release(has_context ? &device->driver : NULL, capture->faults);
    if (has_context)
        context_leave(&scope, STREW_OK);
    cuda_free(&device->base, capture->scratch);
    sem_destroy(&capture->is_finished);
    free(capture);
}

static strew_status tie_to_graph(struct cuda_device *device, CUgraph graph,
                                 struct capture *capture) {
    const struct driver *driver = &device->driver;
    /* The destructor may not call CUDA, and may run after strew is unloaded, so it is libc's. */
    CUhostFn destructor = (CUhostFn)(void (*)(void))sem_post;
    CUuserObject object = NULL;
    strew_status status = DRIVER(driver, user_object_create, &object, &capture->is_finished,
                                 destructor, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    if (status != STREW_OK) {
        sem_post(&capture->is_finished);
        return status;
    }
    status = DRIVER(driver, graph_retain_user_object, graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
    if (status != STREW_OK)
        driver->user_object_release(object, 1);
    return status;
}

strew_status capture_create(struct cuda_device *device, CUgraph graph, struct faults *faults,
                            size_t bytes, void **scratch) {
    struct capture *capture = calloc(1, sizeof *capture);
    if (!capture)
        return FAIL_NO_MEMORY();
    sem_init(&capture->is_finished, 0, 0);
    strew_status status = bytes ? cuda_alloc(&device->base, bytes, &capture->scratch) : STREW_OK;
    if (status != STREW_OK) {
        release(device, capture);
        return status;
    }
    counters_add(device->base.counters, COUNTER_SCRATCH_ALLOCATIONS, bytes > 0);
    *scratch = capture->scratch;
    capture->faults = faults;
    faults->references++;
    status = tie_to_graph(device, graph, capture);

    library_lock();
    capture->next = device->captures;
    device->captures = capture;
    library_unlock();
    return status;
}

static struct capture *take_finished(struct cuda_device *device, bool *is_none_left) {
    library_lock();
    struct capture **link = &device->captures;
    while (*link && sem_trywait(&(*link)->is_finished) != 0)
        link = &(*link)->next;
    struct capture *finished = *link;
    if (finished)
        *link = finished->next;
    *is_none_left = !device->captures;
    library_unlock();
    return finished;
}

bool captures_release_finished(struct cuda_device *device) {
    bool is_none_left = false;
    for (struct capture *capture; (capture = take_finished(device, &is_none_left));)
        release(device, capture);
    return is_none_left;
}
