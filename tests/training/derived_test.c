/* Backward calls that run as a derived formula, against the rules that `deterministic` keeps. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/require.h"
#include "tests/training/fixture.h"

#ifndef ON_HOST /* where only calls are derived that are too large to emulate */
static bool is_derived(const struct layer *layer, const struct rig *on) {
    struct bound_layer bound;
    strew_plan *plan = NULL;
    char *explanation = NULL;
    layer_bind(layer, on, true, &bound);
    bound.options.gradients = &bound.gradients;
    REQUIRE_OK(strew_plan_create(on->runtime, &bound.call, &plan));
    REQUIRE_OK(strew_plan_explain(plan, 0, &explanation));
    bool is_fused = strstr(explanation, "computes and writes");
    free(explanation);
    strew_plan_destroy(plan);
    strew_groups_destroy(bound.groups);
    return is_fused;
}

/* Zeros of either sign do not tie, and NaNs do. */
static void vary_zeros(const struct layer *layer, struct rng *rng) {
    struct array *updates = layer->values[UPDATES];
    for (int64_t i = 0; i < updates->size && layer->options.reduce >= STREW_MIN; i++)
        if (updates->values[i] == 0)
            updates->values[i] = RNG_PICK(rng, double, 0.0, -0.0, layer->values[WEIGHTS] ? 0 : NAN);
    array_broadcast(updates);
}

static void expect_written_rules(const struct layer *layer, int number) {
    layer_forward(layer, &cpu);
    struct layer twin = layer_copy(layer, 0);
    twin.options.deterministic = true;
    cr_assert_not(is_derived(&twin, &cpu));
    layer_backward(&twin, &cpu);
    layer_backward(layer, &rig);
    for (int role = DATA; role < ROLE_COUNT; role++)
        if (layer->gradients[role])
            expect_close(layer->gradients[role], twin.gradients[role],
                         2 * tolerance_of(layer->gradients[role]), "a gradient of case", number);
}

#ifdef ON_CPU
TRAINING_TEST(derived, gradients_of_random_calls_are_those_of_the_written_rules) {
    struct rng rng = {5000};
    int by_op[STREW_SOFTMAX] = {0};
    for (int number = 0; number < case_count(1000, 0, 0); arrays_free()) {
        struct layer layer = layer_draw(&rng, DRAW_COARSE);
        if (layer.op < STREW_SOFTMAX && is_derived(&layer, &rig)) {
            vary_zeros(&layer, &rng);
            expect_written_rules(&layer, number++);
            by_op[layer.op]++;
        }
    }
    cr_expect(by_op[STREW_SCATTER] && by_op[STREW_SCATTER_ELEMENTS] && by_op[STREW_SCATTER_ND]);
}
#endif

static struct array *drawn(strew_dtype dtype, struct dims dims, int64_t low, int64_t high,
                           struct rng *rng) {
    struct array *array = array_new(dtype, dims, ROW_MAJOR);
    for (int64_t i = 0; i < array->size; i++)
        array->values[i] = (double)rng_between(rng, low, high);
    return array;
}

TRAINING_TEST(derived, gradients_of_large_maxima_are_those_of_the_written_rules) {
    enum { NODES = 5000, EDGES = 1 << 16, WIDTH = 128 };
    struct rng rng = {1};
    for (int number = 0; number < 3; number++, arrays_free()) {
        bool has_source = number > 0, has_weights = number > 1;
        struct layer layer = {
            STREW_SCATTER,
            {.reduce = STREW_MAX,
             .index.padding = strew_int(-1),
             .source.bounds = has_source ? STREW_BOUNDS_SKIP : 0},
            {[OUT] = drawn(STREW_F32, DIMS(NODES, WIDTH), 0, 0, &rng),
             [UPDATES] = drawn(STREW_BF16, DIMS(has_source ? NODES : EDGES, WIDTH), -9, 1, &rng),
             [WEIGHTS] = has_weights ? drawn(STREW_F32, DIMS(EDGES), -2, 2, &rng) : NULL},
            .index = drawn(STREW_I32, DIMS(EDGES), -1, NODES - 2, &rng),
            .source = has_source ? drawn(STREW_I64, DIMS(EDGES), 0, NODES, &rng) : NULL,
            .places = NODES,
            .by_groups = !has_source,
        };
        want_gradients(&layer, drawn(STREW_F32, DIMS(NODES, WIDTH), -4, 4, &rng));
        vary_zeros(&layer, &rng);
        cr_assert(is_derived(&layer, &rig));
        expect_written_rules(&layer, number);
    }
}

TRAINING_TEST(derived, large_assigns_and_other_forms_have_those_of_the_written_rules) {
    enum { ROWS = 50, COLUMNS = 40, NODES = ROWS * COLUMNS, WIDTH = 128 };
    int64_t edges = rig.kind == RIG_CPU ? 1 << 11 : 1 << 16;
    static const struct {
        strew_op op;
        strew_reduce reduce;
    } cases[] = {{STREW_SCATTER, STREW_ASSIGN},
                 {STREW_SCATTER_ELEMENTS, STREW_ASSIGN},
                 {STREW_SCATTER_ELEMENTS, STREW_MEAN},
                 {STREW_SCATTER_ELEMENTS, STREW_MIN},
                 {STREW_SCATTER_ND, STREW_MAX}};
    struct rng rng = {2};
    for (int number = 0; number < (int)(sizeof cases / sizeof *cases); number++, arrays_free()) {
        strew_op op = cases[number].op;
        struct dims table =
            op == STREW_SCATTER_ND ? DIMS(ROWS, COLUMNS, WIDTH) : DIMS(NODES, WIDTH);
        struct layer layer = {
            op,
            {.reduce = cases[number].reduce, .index.padding = strew_int(-1)},
            {[OUT] = drawn(STREW_F32, table, 0, 0, &rng),
             [UPDATES] =
                 drawn(STREW_F32, DIMS(op == STREW_SCATTER ? NODES : edges, WIDTH), -9, 1, &rng)},
            .index = drawn(STREW_I32, DIMS(edges), -1, NODES - 2, &rng),
            .source =
                op == STREW_SCATTER ? drawn(STREW_I64, DIMS(edges), 0, NODES - 1, &rng) : NULL,
            .places = NODES,
        };
        if (op == STREW_SCATTER_ND)
            layer.index = drawn(STREW_I64, DIMS(edges, 2), -1, COLUMNS - 1, &rng);
        if (op == STREW_SCATTER_ELEMENTS) {
            layer.index = drawn(STREW_I32, DIMS(edges, WIDTH), -1, NODES - 2, &rng);
            layer.index->strides[1] = 0;
            array_broadcast(layer.index);
        }
        want_gradients(&layer, drawn(STREW_F32, table, -4, 4, &rng));
        cr_assert(is_derived(&layer, &rig));
        expect_written_rules(&layer, number);
    }
}
#endif
