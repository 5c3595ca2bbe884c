/* What the examples use of the CUDA Runtime API, on top of the host driver. */
#include <cuda_runtime_api.h>

#include "tests/support/cuda.h"

static void *graph_memory;

__attribute__((constructor)) static void enter_primary_context(void) {
    CUcontext primary = NULL;
    cuda_open(getenv("STREW_CUDA_LIBRARY"));
    REQUIRE_CU(cu.primary_context_retain(&primary, 0));
    REQUIRE_CU(cu.context_push(primary));
}

const char *cudaGetErrorString(cudaError_t error) {
    const char *name = "unknown";
    cu.get_error_name((CUresult)error, &name);
    return name;
}

cudaError_t cudaMalloc(void **devPtr, size_t size) {
    CUdeviceptr address = 0;
    CUresult result = cu.mem_alloc(&address, size);
    *devPtr = pointer_from(address);
    return (cudaError_t)result;
}

/* The host driver's graphs cannot allocate, so this memory lasts until the graph goes. */
cudaError_t cudaMallocAsync(void **devPtr, size_t size, cudaStream_t hStream) {
    REQUIRE(hStream && !graph_memory, "only one allocation, in a capture, is provided for");
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    REQUIRE_CU(cu.exchange_capture_mode(&mode));
    cudaError_t error = cudaMalloc(devPtr, size);
    REQUIRE_CU(cu.exchange_capture_mode(&mode));
    graph_memory = *devPtr;
    return error;
}

cudaError_t cudaFreeAsync(void *devPtr, cudaStream_t hStream) {
    return hStream && devPtr == graph_memory ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) {
    REQUIRE(graph_memory || !GRAPH_ALLOCATES, "the example's allocator was never used");
    REQUIRE_CU(cu.graph_exec_destroy(graphExec));
    return graph_memory ? cudaFree(graph_memory) : cudaSuccess;
}

#define FORWARD(declaration, call)                                                                 \
    cudaError_t declaration {                                                                      \
        return (cudaError_t)cu.call;                                                               \
    }

// clang-format off
FORWARD(cudaFree(void *devPtr), mem_free(address_of(devPtr)))
FORWARD(cudaMallocHost(void **ptr, size_t size), mem_host_alloc(ptr, size, 0))
FORWARD(cudaFreeHost(void *ptr), mem_free_host(ptr))
FORWARD(cudaMemcpyAsync(void *dst, const void *src, size_t count,
                        __attribute__((unused)) enum cudaMemcpyKind kind, cudaStream_t stream),
        memcpy_async(address_of(dst), address_of(src), count, stream))
FORWARD(cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned flags),
        stream_create(pStream, flags))
FORWARD(cudaStreamDestroy(cudaStream_t stream), stream_destroy(stream))
FORWARD(cudaStreamSynchronize(cudaStream_t stream), stream_sync(stream))
FORWARD(cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode),
        stream_begin_capture(stream, (CUstreamCaptureMode)mode))
FORWARD(cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *pGraph),
        stream_end_capture(stream, pGraph))
FORWARD(cudaGraphInstantiateWithFlags(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                      unsigned long long flags),
        graph_instantiate(pGraphExec, graph, flags))
FORWARD(cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream),
        graph_launch(graphExec, stream))
FORWARD(cudaGraphDestroy(cudaGraph_t graph), graph_destroy(graph))
