/* PageRank of an edge list, on either device. Each round gathers every edge's share of its source's
 * rank and sums the shares by target. The targets never change, so they are grouped just once.
 *
 *     pagerank EDGES [auto|cpu|cuda] */
#include <err.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <strew.h>

#include "edge_list.h"

static const double damping = 0.85;
static const double tolerance = 1e-12; /* of a round's total change */

enum { NODES_SHOWN = 10 };

/* The graph on the device. */
struct network {
    strew_runtime *runtime;
    strew_stream *stream;
    strew_tensor sources;
    strew_groups *by_target;
    strew_tensor per_node;
    strew_tensor per_edge;
};

static void check(strew_status status) {
    if (status != STREW_OK)
        errx(1, "%s", strew_last_error());
}

static strew_tensor vector_create(const struct network *network, strew_dtype dtype,
                                  const int64_t *length, const void *values) {
    strew_tensor vector = {.dtype = dtype, .rank = 1, .shape = length};
    size_t bytes = (size_t)*length * strew_dtype_size(dtype);
    check(strew_alloc(network->runtime, bytes, &vector.data));
    if (values)
        check(strew_copy(network->stream, vector.data, values, bytes));
    return vector;
}

static struct network network_create(const char *device, const struct graph *graph) {
    struct network network = {0};
    check(strew_runtime_create(device, NULL, &network.runtime));
    check(strew_stream_create(network.runtime, &network.stream));
    network.per_node = vector_create(&network, STREW_F64, &graph->nodes, NULL);
    network.per_edge = vector_create(&network, STREW_F64, &graph->edges, NULL);
    network.sources = vector_create(&network, STREW_I64, &graph->edges, graph->sources);

    strew_tensor targets = vector_create(&network, STREW_I64, &graph->edges, graph->targets);
    check(strew_groups_create(network.stream, &targets, graph->nodes, NULL, &network.by_target));
    check(strew_stream_sync(network.stream));
    strew_free(network.runtime, targets.data);
    return network;
}

static void network_destroy(struct network *network) {
    strew_groups_destroy(network->by_target);
    strew_free(network->runtime, network->sources.data);
    strew_free(network->runtime, network->per_edge.data);
    strew_free(network->runtime, network->per_node.data);
    strew_stream_destroy(network->stream);
    strew_runtime_destroy(network->runtime);
}

/* Replaces each node's value by the sum of the values of the nodes that link to it. */
static void sum_over_links(const struct network *network, double *values) {
    strew_stream *stream = network->stream;
    size_t bytes = (size_t)network->per_node.shape[0] * sizeof *values;
    check(strew_copy(stream, network->per_node.data, values, bytes));
    check(strew_gather(stream, &network->per_edge, &network->per_node, &network->sources, NULL));
    check(strew_scatter(
        stream, &network->per_node, NULL, NULL, &network->per_edge,
        &STREW_OPTIONS(.reduce = STREW_SUM, .groups = network->by_target, .deterministic = true)));
    check(strew_copy(stream, values, network->per_node.data, bytes));
    check(strew_stream_sync(stream));
}

/* One round, which returns the total change. Nodes without links spread their rank evenly. */
static double update_ranks(const struct network *network, const int64_t *degrees, double *ranks) {
    int64_t nodes = network->per_node.shape[0];
    double *shares = allocate(nodes, sizeof *shares);
    double unlinked = 0;
    for (int64_t node = 0; node < nodes; node++)
        if (degrees[node] > 0)
            shares[node] = ranks[node] / (double)degrees[node];
        else
            unlinked += ranks[node];

    sum_over_links(network, shares);

    double change = 0;
    for (int64_t node = 0; node < nodes; node++) {
        double rank = damping * shares[node] + (damping * unlinked + 1 - damping) / (double)nodes;
        change += fabs(rank - ranks[node]);
        ranks[node] = rank;
    }
    free(shares);
    return change;
}

/* Uses the ranks up. */
static void print_highest(const struct graph *graph, double *ranks) {
    for (int64_t shown = 0; shown < NODES_SHOWN && shown < graph->nodes; shown++) {
        int64_t best = 0;
        for (int64_t node = 1; node < graph->nodes; node++)
            if (ranks[node] > ranks[best])
                best = node;
        printf("%" PRId64 "\t%.6g\n", graph->ids[best], ranks[best]);
        ranks[best] = -1;
    }
}

int main(int argc, char **argv) {
    if (argc < 2 || argc > 3 || (argv[1][0] == '-' && argv[1][1]))
        errx(2, "usage: pagerank EDGES [auto|cpu|cuda]");
    struct graph graph = graph_read(argv[1]);
    struct network network = network_create(argc > 2 ? argv[2] : "auto", &graph);

    int64_t *degrees = allocate(graph.nodes, sizeof *degrees);
    double *ranks = allocate(graph.nodes, sizeof *ranks);
    for (int64_t edge = 0; edge < graph.edges; edge++)
        degrees[graph.sources[edge]]++;
    for (int64_t node = 0; node < graph.nodes; node++)
        ranks[node] = 1 / (double)graph.nodes;

    int rounds = 1;
    while (update_ranks(&network, degrees, ranks) > tolerance)
        rounds++;
    printf("# %" PRId64 " nodes, %" PRId64 " edges, %d rounds on %s\n", graph.nodes, graph.edges,
           rounds, strew_runtime_device(network.runtime));
    print_highest(&graph, ranks);

    free(ranks);
    free(degrees);
    network_destroy(&network);
    graph_release(&graph);
    return 0;
}
