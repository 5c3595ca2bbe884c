/* Formulas that are captured in CUDA graphs. */
#include "tests/formula/fixture.h"
#include "tests/support/graph.h"

/* It takes several kernels, scratch memory, and a length that only the device knows. */
static const char STEP[] = "table[unique(ids)] += max(x, by=ids, size=len(table))[unique(ids)]\n"
                           "found = len(unique(ids))";

static void capture_and_replay(bool with_a_plan) {
    const strew_tensor *table = FILLED(0, STREW_F32, 5), *found = FILLED(0, STREW_I32, 1);
    const strew_tensor *x = VECTOR(STREW_F32, 1, 2, 4, 8), *ids = VECTOR(STREW_I32, 3, 0, 3, 0);
    const strew_binding *bindings = STREW_BIND(NAMED(table), NAMED(ids), NAMED(x), NAMED(found));
    strew_argument arguments[] = {
        {.data = table->data}, {.data = ids->data}, {.data = x->data}, {.data = found->data}};
    strew_formula_plan *plan = with_a_plan ? planned(STEP, bindings) : NULL;
    void *workspace = plan ? workspace_for(plan) : NULL;

    struct graph graph = graph_begin(&rig);
    if (plan)
        REQUIRE_OK(strew_formula_plan_run(plan, rig.stream, arguments, workspace,
                                          strew_formula_plan_workspace_size(plan)));
    else
        REQUIRE_OK(strew_formula_run(rig.stream, parsed(STEP), bindings, NULL));
    graph_end(&graph);
    EXPECT_VALUES(table, 0);

    graph_replay(&graph);
    EXPECT_VALUES(table, 8, 0, 0, 4, 0);
    EXPECT_VALUES(found, 2);
    tensor_fill(ids, LIST(4, 1, 0, 1));
    graph_replay(&graph);
    EXPECT_VALUES(table, 12, 8, 0, 4, 1);
    EXPECT_VALUES(found, 3);
    tensor_fill(ids, LIST(2, 2, 77, 2));
    graph_replay(&graph);
    cr_expect_eq(strew_stream_sync(rig.stream), STREW_ERROR_INDEX);
    EXPECT_ERROR_SAYS("formula 1:");
    EXPECT_ERROR_SAYS("= 77 ");
    EXPECT_VALUES(table, 12, 8, 8, 4, 1);

    graph_destroy(&graph);
}

FORMULA_TEST(graph, a_cold_call_is_captured_and_replayed_on_new_indices) {
    capture_and_replay(false);
}

FORMULA_TEST(graph, a_plan_is_captured_and_replayed_on_new_indices) {
    capture_and_replay(true);
}
