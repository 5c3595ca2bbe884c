/* An inference engine's ONNX nodes, which learn their inputs' shapes anew on every run. */
#include <string.h>

#include "tests/callers/fixture.h"
#include "tests/support/reference.h"

enum { RUNS = 40, VOCABULARY = 50, WIDTH = 8, MAX_BATCH = 5, MAX_LENGTH = 12 };

/* What loading the model makes of a node's type and attributes. */
struct node {
    strew_op op;
    strew_options options;
};

/* A tensor that owns its shape. */
struct value {
    strew_tensor tensor;
    int64_t shape[STREW_MAX_RANK];
};

static size_t bytes_of(const strew_tensor *tensor) {
    size_t bytes = strew_dtype_size(tensor->dtype);
    for (int axis = 0; axis < tensor->rank; axis++)
        bytes *= (size_t)tensor->shape[axis];
    return bytes;
}

/* The whole kernel, for all six operations. `updates` is NULL in a gather. */
static strew_status node_compute(const struct node *node, const strew_tensor *data,
                                 const strew_tensor *index, const strew_tensor *updates,
                                 struct value *output) {
    strew_tensor *out = &output->tensor;
    strew_call call = {node->op, out, data, index, updates, &node->options};
    *out = (strew_tensor){.dtype = data->dtype, .rank = data->rank, .shape = output->shape};
    memcpy(output->shape, data->shape, (size_t)data->rank * sizeof *data->shape);
    if (!updates) {
        strew_status status = strew_gathered_shape(&call, &out->rank, output->shape);
        if (status != STREW_OK)
            return status;
    }
    out->data = device_new(bytes_of(out));
    return strew_run(rig.stream, &call);
}

static strew_tensor on_device(const strew_tensor *host) {
    strew_tensor tensor = *host;
    tensor.data = device_copy(host->data, bytes_of(host));
    return tensor;
}

/* Runs the node on copies of the host's tensors. `expected` only has to have the right shape. */
static void expect_output(const struct node *node, const strew_tensor *data,
                          const strew_tensor *index, const strew_tensor *updates,
                          strew_tensor expected) {
    strew_tensor first = on_device(data);
    strew_tensor second = on_device(index);
    strew_tensor third = updates ? on_device(updates) : (strew_tensor){0};
    struct value output;
    REQUIRE_OK(node_compute(node, &first, &second, updates ? &third : NULL, &output));
    cr_assert_eq(output.tensor.rank, expected.rank);
    cr_assert_arr_eq(output.shape, expected.shape, (size_t)expected.rank * sizeof(int64_t));

    size_t bytes = bytes_of(&expected);
    void *found = require_memory(bytes, 1);
    expected.data = require_memory(bytes, 1);
    rig_download(&rig, found, output.tensor.data, bytes);
    reference_run(&(strew_call){node->op, &expected, data, index, updates, &node->options});
    cr_expect_arr_eq(found, expected.data, bytes);
    free(expected.data);
    free(found);
}

static float table[VOCABULARY * WIDTH];
static float rows[MAX_BATCH * MAX_LENGTH * WIDTH];
static int64_t ids[MAX_BATCH * MAX_LENGTH];

/* Whole numbers, whose sums are exact in any order. ONNX allows negative ids. */
static void draw_inputs(struct rng *rng) {
    for (size_t i = 0; i < sizeof table / sizeof *table; i++)
        table[i] = (float)rng_between(rng, -99, 99);
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++)
        rows[i] = (float)rng_between(rng, -99, 99);
    for (size_t i = 0; i < sizeof ids / sizeof *ids; i++)
        ids[i] = rng_between(rng, -VOCABULARY, VOCABULARY - 1);
}

Test(onnx, nodes_follow_changing_shapes_with_a_handful_of_kernels) {
    fixture_open();
    struct node gather = {STREW_GATHER, STREW_OPTIONS(.axis = -2)};
    struct node scatter_nd = {STREW_SCATTER_ND, STREW_OPTIONS(.reduce = STREW_SUM)};
    strew_tensor data = STREW_TENSOR(table, STREW_F32, VOCABULARY, WIDTH);
    struct rng rng = {3};
    for (int run = 0; run < RUNS; run++) {
        int64_t batch = run % (MAX_BATCH + 1);
        int64_t length = rng_between(&rng, 1, MAX_LENGTH);
        draw_inputs(&rng);
        strew_tensor embedded = STREW_TENSOR(rows, STREW_F32, batch, length, WIDTH);
        expect_output(&gather, &data, &STREW_TENSOR(ids, STREW_I64, batch, length), NULL, embedded);
        expect_output(&scatter_nd, &data, &STREW_TENSOR(ids, STREW_I64, batch, length, 1),
                      &embedded, data);
    }
    cr_expect_leq(rig_counter(&rig, "kernels_loaded"), 8);
    fixture_close();
}

Test(onnx, a_run_with_a_bad_input_fails_and_the_next_one_works) {
    fixture_open();
    struct node gather = {STREW_GATHER, STREW_OPTIONS(.axis = 0)};
    struct node misfit = {STREW_GATHER, STREW_OPTIONS(.axis = 2)};
    draw_inputs(&(struct rng){4});
    strew_tensor data = on_device(&STREW_TENSOR(table, STREW_F32, VOCABULARY, WIDTH));
    strew_tensor index = on_device(&STREW_TENSOR(((int64_t[]){1, VOCABULARY, 2}), STREW_I64, 3));
    struct value output;

    cr_expect_eq(node_compute(&misfit, &data, &index, NULL, &output), STREW_ERROR_ARGUMENT);
    cr_expect(strstr(strew_last_error(), "axis 2"), "%s", strew_last_error());
    REQUIRE_OK(node_compute(&gather, &data, &index, NULL, &output));
    cr_expect_eq(strew_stream_sync(rig.stream), STREW_ERROR_INDEX);
    cr_expect(strstr(strew_last_error(), "index[1] = 50"), "%s", strew_last_error());

    expect_output(&gather, &STREW_TENSOR(table, STREW_F32, VOCABULARY, WIDTH),
                  &STREW_TENSOR(ids, STREW_I64, 3), NULL, STREW_TENSOR(NULL, STREW_F32, 3, WIDTH));
    fixture_close();
}
