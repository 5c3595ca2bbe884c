/* Formulas, their plans and their derivatives, as a program for 0.2.0 calls them. */
#include <strew.h>

#include "tests/released/check.h"

#define VECTOR(array, type, length)                                                                \
    FENCED((strew_tensor){.data = (array), .dtype = (type), .rank = 1, .shape = &(length)})

static const int64_t NODES = 3, EDGES = 4;
static int64_t sources[] = {0, 1, 2, 2}, targets[] = {1, 9, 0, 1};
static float features[] = {1, 2, 3}, sums[3], seeds[] = {10, 100, 1000}, slopes[3];

static void check_plan(strew_runtime *runtime, strew_stream *stream, const strew_formula *step,
                       const strew_binding *bindings, const strew_formula_options *options) {
    strew_formula_plan *plan = NULL;
    REQUIRE_OK(strew_formula_plan_create(runtime, step, bindings, options, &plan));
    CHECK(strcmp(strew_formula_name(step, 1, NULL), "scale") == 0);
    strew_argument arguments[] = {{.data = sums},
                                  {.number = strew_float(-1)},
                                  {.data = features},
                                  {.data = sources},
                                  {.data = targets}};
    REQUIRE_OK(
        strew_formula_plan_run(plan, stream, fenced_copy(arguments, sizeof arguments), NULL, 0));
    REQUIRE_OK(strew_stream_sync(stream));
    CHECK_VALUES(sums, float, -3, -4, 0);
    strew_formula_plan_destroy(plan);
}

int main(void) {
    strew_runtime *runtime = NULL;
    strew_stream *stream = NULL;
    strew_formula *step = NULL, *gradient = NULL;
    REQUIRE_OK(strew_runtime_create("cpu", NULL, &runtime));
    REQUIRE_OK(strew_stream_create(runtime, &stream));
    REQUIRE_OK(strew_formula_create("out = sum(scale * x[source], by=target)", &step));

    const strew_binding *bindings = STREW_BIND(
        {"out", .tensor = VECTOR(sums, STREW_F32, NODES)}, {"scale", .number = strew_float(2)},
        {"x", .tensor = VECTOR(features, STREW_F32, NODES)},
        {"source", .tensor = VECTOR(sources, STREW_I64, EDGES)},
        {"target", .tensor = VECTOR(targets, STREW_I64, EDGES)},
        {"grad_out", .tensor = VECTOR(seeds, STREW_F32, NODES)},
        {"grad_x", .tensor = VECTOR(slopes, STREW_F32, NODES)});
    const strew_formula_options *options =
        FENCED(STREW_FORMULA_OPTIONS(.index.bounds = STREW_BOUNDS_SKIP, .label = "step"));
    REQUIRE_OK(strew_formula_run(stream, step, bindings, options));
    REQUIRE_OK(strew_formula_derive(
        step, bindings, options, FENCED(STREW_DERIVATIVE(.inputs = STREW_NAMES("x"))), &gradient));
    REQUIRE_OK(strew_formula_run(stream, gradient, bindings, options));
    REQUIRE_OK(strew_stream_sync(stream));
    CHECK_VALUES(sums, float, 6, 8, 0);
    CHECK_VALUES(slopes, float, 200, 0, 220);
    check_plan(runtime, stream, step, bindings, options);

    strew_formula_destroy(gradient);
    strew_formula_destroy(step);
    strew_stream_destroy(stream);
    strew_runtime_destroy(runtime);
}
