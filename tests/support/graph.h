/* Capturing a rig's stream in a CUDA graph, and replaying that on the same stream. */
#ifndef STREW_TESTS_SUPPORT_GRAPH_H
#define STREW_TESTS_SUPPORT_GRAPH_H

#include "tests/support/cuda.h"
#include "tests/support/rig.h"

struct graph {
    CUstream stream;
    CUgraphExec executable;
};

/* The primary context is current from here until the graph is destroyed. */
struct graph graph_begin(const struct rig *rig);
void graph_end(struct graph *graph);
void graph_replay(const struct graph *graph);
void graph_destroy(struct graph *graph);

#endif
