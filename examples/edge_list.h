/* Reading a directed graph from a list of edges. */
#ifndef EDGE_LIST_H
#define EDGE_LIST_H

#include <stddef.h>
#include <stdint.h>

/* Nodes are numbered from 0, in the order of their ids. */
struct graph {
    int64_t nodes;
    int64_t edges;
    int64_t *ids; /* by node, as the file has them */
    int64_t *sources;
    int64_t *targets;
};

/* Each line holds two integer ids, apart by tabs, spaces, commas or semicolons. # and % start
 * comments. The source comes first, unless a header names the columns the other way round, as
 * in "target,source" or "# target,source". Only ids that occur are nodes, and an edge that is
 * repeated counts once. On a fault this prints the cause and exits. */
struct graph graph_read(const char *path);
void graph_release(struct graph *graph);

/* Zeroed memory, or an exit. */
void *allocate(int64_t count, size_t size);

#endif
