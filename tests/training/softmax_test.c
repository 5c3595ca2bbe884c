#include <math.h>

#include "tests/support/number.h"
#include "tests/support/require.h"
#include "tests/training/fixture.h"

/* Which cell of the table each update goes to, counted from 1, or 0 if it is skipped. */
static struct array *find_cells(const struct layer *layer, int64_t *cell_count) {
    struct layer sum = *layer;
    const struct dims *updates = &layer->values[UPDATES]->dims;
    int axis = layer->options.axis, index_rank = layer->index ? layer->index->dims.rank : 1;
    struct dims table = {.rank = updates->rank - index_rank + 1};
    for (int i = 0; i < table.rank; i++)
        table.extent[i] =
            i == axis ? layer->places : updates->extent[i < axis ? i : i + index_rank - 1];
    sum.op = STREW_SCATTER;
    sum.options.reduce = STREW_SUM;
    sum.options.destinations = 0;
    sum.accumulates = false;
    sum.values[OUT] = array_new(STREW_F64, table, ROW_MAJOR);
    want_gradients(&sum, array_copy(sum.values[OUT], STREW_F64));
    *cell_count = sum.values[OUT]->size;
    for (int64_t i = 0; i < *cell_count; i++)
        sum.gradients[OUT]->values[i] = (double)i + 1;
    layer_backward(&sum, &cpu);
    return sum.gradients[UPDATES];
}

/* Straight from the definition, which is safe for small values. */
static struct array *naive_result(const struct layer *layer) {
    int64_t cell_count = 0;
    const struct array *cells = find_cells(layer, &cell_count), *x = layer->values[UPDATES];
    long double *sums = require_memory((size_t)cell_count + 1, sizeof *sums);
    struct array *want = array_copy(layer->values[OUT], STREW_F64);
    for (int64_t i = 0; i < x->size; i++)
        sums[(int64_t)cells->values[i]] += exp(x->values[i]);
    for (int64_t i = 0; i < want->size; i++) {
        if (layer->op == STREW_LOGSUMEXP) {
            want->values[i] = sums[i + 1] > 0 ? log((double)sums[i + 1]) : 0;
        } else {
            int64_t cell = (int64_t)cells->values[i];
            double share = exp(x->values[i]) / (double)sums[cell];
            want->values[i] = !cell ? 0 : layer->op == STREW_SOFTMAX ? share : log(share);
        }
    }
    free(sums);
    return want;
}

TRAINING_TEST(softmax, follows_its_definition_with_the_cpus_bits) {
    for (int number = 0; number < case_count(300, 2, 30); number++) {
        struct rng rng = {(uint64_t)number};
        struct layer layer;
        do
            layer = layer_draw(&rng, DRAW_COARSE);
        while (!layer_is_softmax(&layer));
        struct layer again = layer_copy(&layer, 0);
        layer_forward(&layer, &rig);
        layer_forward(&again, &cpu);
        int bits = number_type(layer.values[OUT]->tensor.dtype)->fraction_bits;
        double tolerance = ldexp(bits > 20 ? 32 : 1, -bits); /* narrow types round only once */
        expect_close(layer.values[OUT], naive_result(&layer), tolerance, "case", number);
        expect_close(again.values[OUT], layer.values[OUT], 0, "on the CPU, case", number);
        layer_backward(&layer, &rig);
        layer_backward(&again, &cpu);
        expect_close(again.gradients[UPDATES], layer.gradients[UPDATES], 0,
                     "on the CPU, the gradient of case", number);
        arrays_free();
    }
}

/* Groups: large values, all -inf, empty, and partly -inf. The last entry is skipped. */
static struct layer at_the_edges(strew_op op, int64_t out_size) {
    struct layer layer = {
        op,
        {.destinations = 4, .index.padding = strew_int(-1)},
        {array_new(STREW_F64, DIMS(out_size), ROW_MAJOR), [UPDATES] = FLOATS(1e300, 1e300,
                                                                             -INFINITY, -INFINITY,
                                                                             -INFINITY, -1e4, NAN)},
        .index = INTEGERS(0, 0, 1, 1, 3, 3, -1)};
    if (op == STREW_LOGSUMEXP)
        layer.options.fill = strew_float(7);
    want_gradients(&layer, array_copy(layer.values[OUT], STREW_F64));
    array_set(layer.gradients[OUT], 1);
    layer_forward(&layer, &rig);
    return layer;
}

TRAINING_TEST(softmax, is_stable_at_the_edges) {
    struct layer layer = at_the_edges(STREW_SOFTMAX, 7);
    EXPECT_VALUES(layer.values[OUT], 0.5, 0.5, 0, 0, 0, 1, 0);
    layer_backward(&layer, &rig);
    EXPECT_VALUES(layer.gradients[UPDATES], 0, 0, 0, 0, 0, 0, 0);

    layer = at_the_edges(STREW_LOG_SOFTMAX, 7);
    EXPECT_VALUES(layer.values[OUT], -M_LN2, -M_LN2, -INFINITY, -INFINITY, -INFINITY, 0, 0);

    layer = at_the_edges(STREW_LOGSUMEXP, 4);
    EXPECT_VALUES(layer.values[OUT], 1e300, -INFINITY, 7, -1e4);
    layer_backward(&layer, &rig);
    EXPECT_VALUES(layer.gradients[UPDATES], 0.5, 0.5, 0, 0, 0, 1, 0);
}
