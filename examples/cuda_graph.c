/* strew inside a CUDA Runtime API program, which keeps its own memory, stream, allocator and graph.
 * The graph averages messages into nodes. Each replay is checked, and the last has a bad index.
 *
 *     nvcc cuda_graph.c $(pkg-config --cflags --libs strew) && ./a.out */
#include <stdio.h>
#include <stdlib.h>

#include <cuda_runtime_api.h>
#include <strew.h>

enum { NODES = 100, EDGES = 3000, WIDTH = 16, REPLAYS = 3 };

struct batch {
    float messages[EDGES][WIDTH];
    float means[NODES][WIDTH];
    int32_t targets[EDGES];
};

static void require(bool condition, const char *otherwise) {
    if (!condition) {
        fprintf(stderr, "%s\n", otherwise);
        exit(1);
    }
}

static void check_cuda(cudaError_t error) {
    require(error == cudaSuccess, cudaGetErrorString(error));
}

static void check(strew_status status) {
    require(status == STREW_OK, strew_last_error());
}

/* Under capture these two become nodes of the graph. */
static void *acquire(void *user, size_t bytes, void *cuda_stream) {
    void *memory = NULL;
    (void)user;
    return cudaMallocAsync(&memory, bytes, cuda_stream) == cudaSuccess ? memory : NULL;
}

static void release(void *user, void *memory, size_t bytes, void *cuda_stream) {
    (void)user, (void)bytes;
    check_cuda(cudaFreeAsync(memory, cuda_stream));
}

static strew_stream *join(cudaStream_t cuda_stream) {
    strew_config *config;
    strew_runtime *runtime;
    strew_stream *stream;
    check(strew_config_create(0, &config));
    strew_config_set_allocator(config, acquire, release, NULL);
    check(strew_runtime_create("cuda", config, &runtime)); /* the program's current device */
    check(strew_stream_wrap(runtime, cuda_stream, &stream));
    printf("%s\n", strew_runtime_description(runtime));
    strew_runtime_destroy(runtime); /* the stream keeps it alive */
    strew_config_destroy(config);
    return stream;
}

static void average(strew_stream *stream, struct batch *device) {
    strew_tensor means = STREW_TENSOR(device->means, STREW_F32, NODES, WIDTH);
    strew_tensor index = STREW_TENSOR(device->targets, STREW_I32, EDGES);
    strew_tensor rows = STREW_TENSOR(device->messages, STREW_F32, EDGES, WIDTH);
    check(strew_scatter(stream, &means, NULL, &index, &rows,
                        &STREW_OPTIONS(.reduce = STREW_MEAN, .deterministic = true)));
}

static cudaGraphExec_t capture(cudaStream_t cuda_stream, strew_stream *stream, struct batch *host,
                               struct batch *device) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    check_cuda(cudaStreamBeginCapture(cuda_stream, cudaStreamCaptureModeGlobal));
    check_cuda(cudaMemcpyAsync(device, host, sizeof *host, cudaMemcpyDefault, cuda_stream));
    average(stream, device);
    check_cuda(cudaMemcpyAsync(host->means, device->means, sizeof host->means, cudaMemcpyDefault,
                               cuda_stream));
    check_cuda(cudaStreamEndCapture(cuda_stream, &graph));
    check_cuda(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    check_cuda(cudaGraphDestroy(graph));
    return executable;
}

static void draw(struct batch *batch) {
    for (int edge = 0; edge < EDGES; edge++) {
        batch->targets[edge] = rand() % NODES;
        for (int i = 0; i < WIDTH; i++)
            batch->messages[edge][i] = (float)(rand() % 100);
    }
}

static bool mean_is_right(const struct batch *batch, int node, int column) {
    float sum = 0;
    float count = 0;
    for (int edge = 0; edge < EDGES; edge++)
        if (batch->targets[edge] == node) {
            sum += batch->messages[edge][column];
            count++;
        }
    return batch->means[node][column] == (count > 0 ? sum / count : 0);
}

int main(void) {
    cudaStream_t cuda_stream;
    struct batch *host, *device;
    check_cuda(cudaStreamCreateWithFlags(&cuda_stream, cudaStreamNonBlocking));
    check_cuda(cudaMallocHost((void **)&host, sizeof *host));
    check_cuda(cudaMalloc((void **)&device, sizeof *device));
    strew_stream *stream = join(cuda_stream);
    cudaGraphExec_t graph = capture(cuda_stream, stream, host, device);

    for (int replay = 1; replay <= REPLAYS; replay++) {
        draw(host);
        if (replay == REPLAYS)
            host->targets[812] = 5000;
        check_cuda(cudaGraphLaunch(graph, cuda_stream));
        check_cuda(cudaStreamSynchronize(cuda_stream));
        for (int cell = 0; cell < NODES * WIDTH; cell++)
            require(mean_is_right(host, cell / WIDTH, cell % WIDTH), "a mean is wrong");
        /* A program that waits through CUDA polls for bad indices afterwards. */
        strew_status status = strew_stream_poll(stream);
        printf("replay %d: %s\n", replay, status == STREW_OK ? "ok" : strew_last_error());
    }

    check_cuda(cudaGraphExecDestroy(graph));
    strew_stream_destroy(stream);
    check_cuda(cudaFree(device));
    check_cuda(cudaFreeHost(host));
    check_cuda(cudaStreamDestroy(cuda_stream));
    return 0;
}
