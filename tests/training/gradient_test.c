#include <math.h>
#include <string.h>

#include "tests/support/require.h"
#include "tests/training/fixture.h"

static const char *const NAMES[ROLE_COUNT] = {"grad_out of case", "grad_data of case",
                                              "grad_updates of case", "grad_weights of case"};

static void expect_finite_differences(const struct layer *layer, int number) {
    struct layer before = layer_copy(layer, 0);
    layer_forward(layer, &rig);
    layer_backward(layer, &rig);
    for (int role = DATA; role < ROLE_COUNT; role++) {
        if (!layer->gradients[role])
            continue;
        struct array *want = finite_differences(before.values[role], layer_loss, &before);
        for (int64_t i = 0; layer->accumulates && i < want->size; i++)
            want->values[i] += before.gradients[role]->values[i];
        expect_close(layer->gradients[role], want, 1e-5, NAMES[role], number);
    }
}

TRAINING_TEST(gradient, matches_finite_differences) {
    for (int number = 0; number < case_count(1500, 2, 40); number++) {
        struct layer layer = layer_draw(&(struct rng){(uint64_t)number}, DRAW_SMOOTH);
        expect_finite_differences(&layer, number);
        arrays_free();
    }
}

TRAINING_TEST(gradient, of_narrow_types_is_that_of_f64_rounded) {
    for (int number = 0; number < case_count(500, 2, 40); number++) {
        struct layer layer = layer_draw(&(struct rng){(uint64_t)number}, DRAW_COARSE);
        layer_forward(&layer, &rig);
        struct layer wide = layer_copy(&layer, STREW_F64);
        if (!layer_is_softmax(&layer)) /* whose gradient is a function of the rounded result */
            layer_forward(&wide, &cpu);
        layer_backward(&wide, &cpu);
        layer_backward(&layer, &rig);
        for (int role = OUT; role < ROLE_COUNT; role++)
            if (layer.gradients[role])
                expect_close(layer.gradients[role], wide.gradients[role],
                             tolerance_of(layer.gradients[role]), NAMES[role], number);
        arrays_free();
    }
}

/* Values whose sums depend on the order. */
static void roughen(struct array *array, struct rng *rng) {
    for (int64_t i = 0; array && i < array->size; i++)
        array->values[i] *= 0.95 + rng_fraction(rng) / 10;
    array_broadcast(array);
}

TRAINING_TEST(gradient, deterministic_has_the_bits_of_one_cpu_thread) {
    cr_assert_eq(strew_runtime_set(cpu.runtime, "cpu_threads", "1"), STREW_OK);
    for (int number = 0; number < case_count(300, 2, 40); number++) {
        struct rng rng = {(uint64_t)number + 1000};
        struct layer layer;
        do
            layer = layer_draw(&rng, DRAW_COARSE);
        while (layer_is_softmax(&layer));
        layer.options.deterministic = true;
        REQUIRE_OK(strew_runtime_set(rig.runtime, "wide_offsets", number % 2 ? "on" : "off"));
        for (int role = OUT; role < ROLE_COUNT; role++) {
            roughen(layer.values[role], &rng);
            roughen(layer.gradients[role], &rng);
        }
        layer_forward(&layer, &cpu);
        struct layer twin = layer_copy(&layer, 0);
        layer_backward(&twin, &cpu);
        layer_backward(&layer, &rig);
        for (int role = DATA; role < ROLE_COUNT; role++)
            if (layer.gradients[role])
                expect_close(layer.gradients[role], twin.gradients[role], 0, NAMES[role], number);
        arrays_free();
    }
}

static struct layer differentiated(strew_options options, struct array *data, struct array *index,
                                   struct array *updates, struct array *grad_out) {
    struct layer layer = {
        STREW_SCATTER, options, {array_copy(data, STREW_F64), data, updates}, .index = index};
    want_gradients(&layer, grad_out);
    layer_forward(&layer, &rig);
    layer_backward(&layer, &rig);
    return layer;
}

TRAINING_TEST(gradient, is_split_evenly_over_ties) {
    struct array *data = FLOATS(5, 0, 7, NAN, 0.0), *grad_out = FLOATS(12, 12, 12, 12, 12);
    struct array *index = INTEGERS(0, 0, 0, 1, 1, 1, 3, 3, 4);
    struct array *updates = FLOATS(5, 1, 5, 2, 2, 2, NAN, 9, -0.0);
    strew_options options = {.reduce = STREW_MAX};
    struct layer layer = differentiated(options, data, index, updates, grad_out);
    EXPECT_VALUES(layer.gradients[DATA], 4, 0, 12, 6, 12);
    EXPECT_VALUES(layer.gradients[UPDATES], 4, 0, 4, 4, 4, 4, 6, 0, 0);

    options.exclude_self = true;
    layer = differentiated(options, data, index, updates, grad_out);
    EXPECT_VALUES(layer.gradients[DATA], 0, 0, 12, 0, 0);
    EXPECT_VALUES(layer.gradients[UPDATES], 6, 0, 6, 4, 4, 4, 12, 0, 12);
}

/* Central differences halve the slope at a kink, as a tie of two does. */
TRAINING_TEST(gradient, at_ties_of_two_matches_finite_differences) {
    struct layer layer = {STREW_SCATTER,
                          {.reduce = STREW_MAX},
                          {FLOATS(0, 0, 0), FLOATS(5, 0, 1), FLOATS(5, 1, 2, 2, 1)},
                          .index = INTEGERS(0, 0, 1, 1, 1)};
    want_gradients(&layer, FLOATS(1, 2, 3));
    expect_finite_differences(&layer, __LINE__);
}

#ifndef ON_HOST /* which would take seconds to compile kernels that other tests cover */
TRAINING_TEST(gradient, of_prod_is_right_at_zeros) {
    struct layer layer =
        differentiated((strew_options){.reduce = STREW_PROD}, FLOATS(2, 2, 0, 0),
                       INTEGERS(0, 0, 1, 1, 2, 3), FLOATS(0, 3, 0, 0, 5, 0), FLOATS(1, 1, 1, 1));
    EXPECT_VALUES(layer.gradients[DATA], 0, 0, 5, 0);
    EXPECT_VALUES(layer.gradients[UPDATES], 6, 0, 0, 0, 0, 0);
}

TRAINING_TEST(gradient, of_an_entry_that_lost_is_0_though_its_values_are_infinite) {
    for (int assigns = 0; assigns < 2; assigns++) {
        struct layer layer = {STREW_SCATTER,
                              {.reduce = assigns ? STREW_ASSIGN : STREW_MAX},
                              {FLOATS(0), NULL, FLOATS(-INFINITY, -1, 3), FLOATS(1, INFINITY, 2)},
                              .index = INTEGERS(0, 0, 0)};
        want_gradients(&layer, FLOATS(10));
        layer_forward(&layer, &rig);
        layer_backward(&layer, &rig);
        EXPECT_VALUES(layer.gradients[UPDATES], 0, 0, 20);
        EXPECT_VALUES(layer.gradients[WEIGHTS], 0, 0, 30);
    }
}

TRAINING_TEST(gradient, of_an_infinite_winner_is_nan_where_that_of_out_is_0) {
    for (int number = 0; number < 4; number++) {
        struct layer layer = {
            STREW_SCATTER,
            {.reduce = number % 2 ? STREW_ASSIGN : STREW_MAX, .deterministic = number / 2},
            {FLOATS(0), NULL, FLOATS(1, 1, 1, INFINITY), FLOATS(1, 1, 1, 2)},
            .index = INTEGERS(0, 0, 0, 0)};
        want_gradients(&layer, FLOATS(0));
        layer_forward(&layer, &rig);
        layer_backward(&layer, &rig);
        EXPECT_VALUES(layer.gradients[WEIGHTS], 0, 0, 0, NAN);
    }
}

TRAINING_TEST(gradient, of_assign_goes_to_the_last_update_and_to_unwritten_cells) {
    struct layer layer =
        differentiated((strew_options){.index.bounds = STREW_BOUNDS_SKIP}, FLOATS(1, 1, 1),
                       INTEGERS(2, 0, 2, 9), FLOATS(4, 5, 6, 7), FLOATS(10, 20, INFINITY));
    EXPECT_VALUES(layer.gradients[DATA], 0, 20, 0);
    EXPECT_VALUES(layer.gradients[UPDATES], 0, 10, INFINITY, 0);
}
#endif
