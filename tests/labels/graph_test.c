/* Labels of calls that were captured in a CUDA graph. */
#include "tests/formula/fixture.h"
#include "tests/support/graph.h"

FORMULA_TEST(graph, a_replay_reports_under_the_label_that_was_captured) {
    const strew_tensor *out = FILLED(0, STREW_F32, 1), *table = VECTOR(STREW_F32, 5, 6);
    const strew_tensor *indices[] = {VECTOR(STREW_I32, 0), VECTOR(STREW_I32, 1)};
    const char *labels[] = {"keys", "values"};
    struct graph graph = graph_begin(&rig);
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        REQUIRE_OK(
            strew_gather(rig.stream, out, table, indices[i], &STREW_OPTIONS(.label = labels[i])));
    graph_end(&graph);
    REQUIRE_OK(strew_gather(rig.stream, out, table, indices[0], &STREW_OPTIONS(.label = "later")));

    for (size_t i = COUNT_OF(labels); i-- > 0;) {
        tensor_fill(indices[i], LIST(77));
        graph_replay(&graph);
        cr_expect_eq(strew_stream_sync(rig.stream), STREW_ERROR_INDEX);
        EXPECT_ERROR_SAYS(labels[i]);
    }
    graph_destroy(&graph);
}
