/* Stream capture, graphs and the user objects that live as long as they do. A graph is a list of
 * work, and an executable graph is one more reference to it. */
#include <pthread.h>

#include "tests/host_driver/driver.h"

enum { MAX_USER_OBJECTS = 64 };

struct CUuserObject_st {
    struct object object;
    unsigned references;
    CUhostFn destroy;
    void *pointer;
};

struct CUgraph_st {
    struct object object;
    int references;
    struct work *list;
    CUuserObject users[MAX_USER_OBJECTS];
    int user_count;
    /* While it is captured. */
    CUstreamCaptureMode mode;
    pthread_t thread;
    bool is_invalid;
};

static _Thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

static void user_release(CUuserObject user, unsigned count) {
    REQUIRE(object_is(user, OBJECT_USER) && user->references >= count, "released too often");
    user->references -= count;
    if (user->references > 0)
        return;
    user->destroy(user->pointer);
    object_destroy(user);
}

static void graph_release(CUgraph graph) {
    REQUIRE(object_is(graph, OBJECT_GRAPH), "%p is no graph", (void *)graph);
    if (--graph->references > 0)
        return;
    for (struct work *work = graph->list, *next = NULL; work; work = next) {
        next = work->next;
        free(work);
    }
    for (int i = 0; i < graph->user_count; i++)
        user_release(graph->users[i], 1);
    object_destroy(graph);
}

CUresult capture_add(CUgraph capture, const struct work *work) {
    if (capture->is_invalid)
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    work_append(&capture->list, work);
    return CUDA_SUCCESS;
}

CUresult capture_invalidate(CUgraph capture) {
    capture->is_invalid = true;
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

static bool forbids_unsafe_call(CUgraph capture) {
    if (pthread_equal(capture->thread, pthread_self()))
        return capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED &&
               thread_mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    return capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
           thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
}

CUresult captures_check_unsafe_call(void) {
    CUresult result = CUDA_SUCCESS;
    for (struct object *object = host_objects; object; object = object->next) {
        CUgraph capture = object->kind == OBJECT_STREAM ? ((CUstream)object)->capture : NULL;
        if (capture && forbids_unsafe_call(capture))
            result = capture_invalidate(capture);
    }
    return result;
}

CUresult host_exchange_capture_mode(CUstreamCaptureMode *mode) {
    ENTER(CALL_RELEASES);
    CUstreamCaptureMode previous = thread_mode;
    thread_mode = *mode;
    *mode = previous;
    return entry.result;
}

CUresult host_stream_begin_capture(CUstream stream, CUstreamCaptureMode mode) {
    ENTER(CALL_IN_CONTEXT);
    REQUIRE(object_is(stream, OBJECT_STREAM) && !stream->capture, "that stream cannot capture");
    CUgraph graph = object_create(OBJECT_GRAPH, sizeof *graph, NULL);
    graph->object.context = NULL;
    graph->references = 1;
    graph->mode = mode;
    graph->thread = pthread_self();
    stream->capture = graph;
    return CUDA_SUCCESS;
}

CUresult host_stream_end_capture(CUstream stream, CUgraph *graph) {
    ENTER(CALL_IN_CONTEXT);
    REQUIRE(object_is(stream, OBJECT_STREAM) && stream->capture, "that stream does not capture");
    *graph = stream->capture;
    stream->capture = NULL;
    if (!(*graph)->is_invalid)
        return CUDA_SUCCESS;
    graph_release(*graph);
    *graph = NULL;
    return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}

CUresult host_stream_get_capture_info(CUstream handle, CUstreamCaptureStatus *status,
                                      cuuint64_t *id, CUgraph *graph,
                                      const CUgraphNode **dependencies, size_t *dependency_count) {
    ENTER(CALL_IN_CONTEXT);
    REQUIRE(!dependencies && !dependency_count, "the host driver's graphs have no nodes");
    CUstream stream = stream_find(handle);
    if (!stream)
        return CUDA_ERROR_INVALID_HANDLE;
    if (!stream->capture || stream->capture->is_invalid) {
        *status =
            stream->capture ? CU_STREAM_CAPTURE_STATUS_INVALIDATED : CU_STREAM_CAPTURE_STATUS_NONE;
        return CUDA_SUCCESS;
    }
    *status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
    if (id)
        *id = stream->capture->object.serial;
    if (graph)
        *graph = stream->capture;
    return CUDA_SUCCESS;
}

CUresult host_user_object_create(CUuserObject *created, void *pointer, CUhostFn destroy,
                                 unsigned references, unsigned flags) {
    ENTER(CALL_PLAIN);
    if (references == 0 || flags != CU_USER_OBJECT_NO_DESTRUCTOR_SYNC)
        return CUDA_ERROR_INVALID_VALUE;
    CUuserObject user = object_create(OBJECT_USER, sizeof *user, NULL);
    user->object.context = NULL;
    user->references = references;
    user->destroy = destroy;
    user->pointer = pointer;
    *created = user;
    return CUDA_SUCCESS;
}

CUresult host_user_object_release(CUuserObject user, unsigned count) {
    ENTER(CALL_RELEASES);
    user_release(user, count);
    return entry.result;
}

CUresult host_graph_retain_user_object(CUgraph graph, CUuserObject user, unsigned count,
                                       unsigned flags) {
    ENTER(CALL_PLAIN);
    if (!object_is(graph, OBJECT_GRAPH) || !object_is(user, OBJECT_USER))
        return CUDA_ERROR_INVALID_VALUE;
    REQUIRE(count == 1 && graph->user_count < MAX_USER_OBJECTS, "beyond the host driver's graphs");
    graph->users[graph->user_count++] = user;
    user->references += !(flags & CU_GRAPH_USER_OBJECT_MOVE);
    return CUDA_SUCCESS;
}

CUresult host_graph_instantiate(CUgraphExec *executable, CUgraph graph, unsigned long long flags) {
    ENTER(CALL_IN_CONTEXT);
    if (!object_is(graph, OBJECT_GRAPH) || flags)
        return CUDA_ERROR_INVALID_VALUE;
    graph->references++;
    *executable = (CUgraphExec)graph;
    return CUDA_SUCCESS;
}

CUresult host_graph_launch(CUgraphExec executable, CUstream stream) {
    ENTER(CALL_IN_CONTEXT);
    if (!object_is(executable, OBJECT_GRAPH) || !stream_find(stream))
        return CUDA_ERROR_INVALID_VALUE;
    for (const struct work *work = ((CUgraph)executable)->list; work; work = work->next)
        stream_submit(stream, work);
    return CUDA_SUCCESS;
}

CUresult host_graph_destroy(CUgraph graph) {
    ENTER(CALL_RELEASES);
    graph_release(graph);
    return entry.result;
}

CUresult host_graph_exec_destroy(CUgraphExec executable) {
    return host_graph_destroy((CUgraph)executable);
}
