/* Routing on a GPU: its launches, its kernels and its graphs. */
#include "tests/formula/fixture.h"
#include "tests/support/graph.h"

static strew_groups *routed(const strew_tensor *index, int64_t experts) {
    strew_groups *groups = NULL;
    REQUIRE_OK(strew_groups_create_with(rig.stream, index, experts,
                                        &STREW_GROUPS_OPTIONS(.block_size = 2, .capacity = 2),
                                        &groups));
    REQUIRE_OK(strew_stream_sync(rig.stream));
    return groups;
}

FORMULA_TEST(launch, a_small_build_is_one) {
    strew_groups_destroy(routed(FILLED(3, STREW_I32, 64, 8), 256));
    cr_expect_eq(rig_counter(&rig, "launches"), 1);
}

FORMULA_TEST(launch, the_line_of_groups_compiles_their_routes_too) {
    const char *lines[] = {"scatter out=u8[9,0] index=i16[20] groups",
                           "scatter out=u8[5000,0] index=i16[20] groups"};
    REQUIRE_OK(strew_compile(rig.runtime, lines, 2, STREW_COMPILE_EXACT, NULL, NULL));
    REQUIRE_OK(strew_runtime_set(rig.runtime, "cache_only", "on"));
    strew_groups_destroy(routed(FILLED(3, STREW_I16, 20), 9));
    strew_groups_destroy(routed(FILLED(3, STREW_I16, 20), 5000));
}

static void dispatch_in_a_graph(int64_t experts) {
    const strew_tensor *choice = FILLED(0, STREW_I32, 3, 2), *hidden = VECTOR(STREW_F32, 1, 2, 3);
    strew_groups *groups = routed(choice, experts);
    const strew_tensor *inverse = strew_groups_inverse(groups);
    const strew_tensor *rows = FILLED(0, STREW_F32, strew_groups_padded_order(groups)->shape[0]);

    struct graph graph = graph_begin(&rig);
    REQUIRE_OK(strew_groups_rebuild(rig.stream, groups, choice));
    REQUIRE_OK(
        strew_formula_run(rig.stream, parsed("rows = 0; rows[inverse] = hidden[:, None]"),
                          STREW_BIND(NAMED(rows), NAMED(inverse), NAMED(hidden)),
                          &STREW_FORMULA_OPTIONS(.unique = true, .index.padding = strew_int(-1))));
    graph_end(&graph);

    tensor_fill(choice, LIST(5, 0, 5, 2, 5, 0));
    graph_replay(&graph);
    EXPECT_VALUES(rows, 1, 3, 2, 0, 1, 2, 0, 0, 0, 0, 0, 0);
    EXPECT_VALUES(strew_groups_block_destinations(groups), 0, 2, 5, -1, -1, -1);
    tensor_fill(choice, LIST(5, 4, 3, 2, 1, 0));
    graph_replay(&graph);
    EXPECT_VALUES(rows, 3, 0, 3, 0, 2, 0, 2, 0, 1, 0, 1, 0);
    graph_destroy(&graph);
    strew_groups_destroy(groups);
}

FORMULA_TEST(launch, a_graph_dispatches_to_few_experts) {
    dispatch_in_a_graph(6);
}

FORMULA_TEST(launch, a_graph_dispatches_to_many_experts) {
    dispatch_in_a_graph(6000);
}
