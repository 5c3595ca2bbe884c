#include "tests/support/graph.h"

struct graph graph_begin(const struct rig *rig) {
    struct graph graph = {.stream = strew_stream_native(rig->stream)};
    CUcontext primary = NULL;
    cuda_open(rig_driver_path(rig->kind));
    REQUIRE_CU(cu.primary_context_retain(&primary, 0));
    REQUIRE_CU(cu.context_push(primary));
    REQUIRE_CU(cu.stream_begin_capture(graph.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    return graph;
}

void graph_end(struct graph *graph) {
    CUgraph captured = NULL;
    REQUIRE_CU(cu.stream_end_capture(graph->stream, &captured));
    REQUIRE_CU(cu.graph_instantiate(&graph->executable, captured, 0));
    REQUIRE_CU(cu.graph_destroy(captured));
}

void graph_replay(const struct graph *graph) {
    REQUIRE_CU(cu.graph_launch(graph->executable, graph->stream));
}

void graph_destroy(struct graph *graph) {
    CUcontext primary = NULL;
    REQUIRE_CU(cu.graph_exec_destroy(graph->executable));
    REQUIRE_CU(cu.context_pop(&primary));
    REQUIRE_CU(cu.primary_context_release(0));
}
