/* One step of a graph network, whose arithmetic comes from a file that its operator can edit.
 *
 *     cc message_passing.c -lstrew -lm && ./a.out steps.txt [NAME [DEVICE]]
 *
 * Without a name it lists those in the file. The result is checked against the CPU's for the same
 * graph, with its edges in the opposite order. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <strew.h>

enum { NODES = 3, EDGES = 5, WIDTH = 2 };

struct edges {
    int64_t sources[EDGES], targets[EDGES];
    float features[EDGES][WIDTH];
};

static const float FEATURES[NODES][WIDTH] = {{1, -2}, {3, 4}, {-5, 6}};
static const struct edges FORWARDS = {
    {0, 1, 1, 2, 2}, {2, 0, 2, 1, 0}, {{1, 1}, {0, -1}, {2, 0}, {-1, 3}, {1, 0}}};
static const struct edges BACKWARDS = {
    {2, 2, 1, 1, 0}, {0, 1, 2, 0, 2}, {{1, 0}, {-1, 3}, {2, 0}, {0, -1}, {1, 1}}};

static void check(strew_status status) {
    if (status != STREW_OK) {
        fprintf(stderr, "%s\n", strew_last_error());
        exit(1);
    }
}

static void *upload(strew_runtime *runtime, strew_stream *stream, const void *from, size_t bytes) {
    void *memory;
    check(strew_alloc(runtime, bytes, &memory));
    check(strew_copy(stream, memory, from, bytes));
    return memory;
}

static void run_step(const char *device, const strew_formula *step, const struct edges *edges,
                     float result[NODES][WIDTH]) {
    strew_runtime *runtime;
    strew_stream *stream;
    check(strew_runtime_create(device, NULL, &runtime));
    check(strew_stream_create(runtime, &stream));

    strew_tensor out = STREW_TENSOR(NULL, STREW_F32, NODES, WIDTH), x = out;
    strew_tensor edge = STREW_TENSOR(NULL, STREW_F32, EDGES, WIDTH);
    strew_tensor source = STREW_TENSOR(NULL, STREW_I64, EDGES), target = source;
    out.data = upload(runtime, stream, result, sizeof FEATURES);
    x.data = upload(runtime, stream, FEATURES, sizeof FEATURES);
    edge.data = upload(runtime, stream, edges->features, sizeof edges->features);
    source.data = upload(runtime, stream, edges->sources, sizeof edges->sources);
    target.data = upload(runtime, stream, edges->targets, sizeof edges->targets);

    /* The program offers all that it has, and the formula takes what it names. */
    check(strew_formula_run(stream, step,
                            STREW_BIND({"out", .tensor = &out}, {"x", .tensor = &x},
                                       {"edge", .tensor = &edge}, {"source", .tensor = &source},
                                       {"target", .tensor = &target}),
                            NULL));
    check(strew_copy(stream, result, out.data, sizeof FEATURES));
    check(strew_stream_sync(stream)); /* a bad index would be reported here */

    void *memory[] = {out.data, x.data, edge.data, source.data, target.data};
    for (size_t i = 0; i < sizeof memory / sizeof *memory; i++)
        strew_free(runtime, memory[i]);
    strew_stream_destroy(stream);
    strew_runtime_destroy(runtime);
}

static void print_name(void *user, const char *name) {
    (void)user;
    puts(name);
}

int main(int argc, char **argv) {
    if (argc < 2) {
        fputs("usage: message_passing FILE [NAME [DEVICE]]\n", stderr);
        return 2;
    }
    if (argc == 2) {
        check(strew_formula_list(argv[1], print_name, NULL));
        return 0;
    }

    strew_formula *step;
    float found[NODES][WIDTH] = {{0}}, expected[NODES][WIDTH] = {{0}};
    check(strew_formula_load(argv[1], argv[2], &step));
    run_step(argc > 3 ? argv[3] : "auto", step, &FORWARDS, found);
    run_step("cpu", step, &BACKWARDS, expected);
    strew_formula_destroy(step);

    int wrong = 0;
    for (int node = 0; node < NODES; node++) {
        printf("node %d: %g %g\n", node, found[node][0], found[node][1]);
        for (int i = 0; i < WIDTH; i++)
            wrong +=
                isnan(found[node][i]) != isnan(expected[node][i]) ||
                fabsf(found[node][i] - expected[node][i]) > 1e-4F * (1 + fabsf(expected[node][i]));
    }
    if (wrong)
        fprintf(stderr, "%d values differ from the CPU's for the opposite order\n", wrong);
    return wrong != 0;
}
