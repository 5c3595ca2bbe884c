/* Labels in refusals, and in the reports of bad indices that come later. */
#include "tests/formula/fixture.h"

static const strew_tensor *out, *table, *good, *bad;

static void make_tensors(void) {
    out = FILLED(0, STREW_F32, 2);
    table = VECTOR(STREW_F32, 5, 6, 7);
    good = VECTOR(STREW_I32, 0, 1);
    bad = VECTOR(STREW_I32, 0, 77);
}

static void expect_failure(strew_status status, strew_status expected, const char *start) {
    cr_expect_eq(status, expected, "%s", strew_last_error());
    cr_expect_eq(strncmp(strew_last_error(), start, strlen(start)), 0, "%s", strew_last_error());
}

static void expect_report(const char *start) {
    expect_failure(strew_stream_sync(rig.stream), STREW_ERROR_INDEX, start);
}

/* The library is given a copy that is freed at once. */
static strew_status gather(const strew_tensor *index, const char *label) {
    char *copy = label ? strdup(label) : NULL;
    strew_status status =
        strew_gather(rig.stream, out, table, index, &STREW_OPTIONS(.label = copy));
    free(copy);
    return status;
}

FORMULA_TEST(message, a_report_has_the_label_of_its_own_call) {
    make_tensors();
    REQUIRE_OK(gather(good, "before"));
    REQUIRE_OK(gather(bad, "100%s \"mine\""));
    REQUIRE_OK(gather(bad, "after"));
    expect_report("100%s \"mine\": gather: index[1] = 77 ");
    EXPECT_ERROR_SAYS("(call 2 on this stream)");
    REQUIRE_OK(gather(good, "before"));
    REQUIRE_OK(gather(bad, NULL));
    expect_report("gather: ");
    REQUIRE_OK(gather(bad, ""));
    expect_report("gather: ");
    cr_expect_eq(rig_counter(&rig, "plans"), 1);
    expect_failure(gather(table, "floats"), STREW_ERROR_ARGUMENT, "floats: gather: ");
}

FORMULA_TEST(message, a_long_label_is_cut_between_characters) {
    char label[400] = "", start[400];
    for (size_t i = 0; i < 150; i++)
        memcpy(label + 2 * i, "é", sizeof "é");
    (void)snprintf(start, sizeof start, "%.126s: gather: ", label);
    make_tensors();
    REQUIRE_OK(gather(bad, label));
    expect_report(start);
    expect_failure(gather(table, label), STREW_ERROR_ARGUMENT, start);
}

static void use_labels(int count) {
    for (int i = 0; i < count; i++) {
        char label[32];
        (void)snprintf(label, sizeof label, "request %d", i);
        REQUIRE_OK(gather(good, label));
    }
}

FORMULA_TEST(message, among_endless_labels_a_report_never_has_a_wrong_one) {
    make_tensors();
    REQUIRE_OK(gather(bad, "remembered"));
    use_labels(1000);
    expect_report("remembered: gather: ");
    REQUIRE_OK(gather(bad, "forgotten"));
    use_labels(10000);
    expect_report("gather: ");
    REQUIRE_OK(gather(bad, "recent"));
    use_labels(500);
    expect_report("recent: gather: ");
}

FORMULA_TEST(message, a_plan_keeps_its_label_and_a_report_outlives_both) {
    char label[] = "lookup";
    strew_plan *plan = NULL;
    make_tensors();
    strew_call call = {STREW_GATHER, out, table, table, NULL, &STREW_OPTIONS(.label = label)};
    expect_failure(strew_plan_create(rig.runtime, &call, &plan), STREW_ERROR_ARGUMENT, "lookup: ");
    call.index = bad;
    REQUIRE_OK(strew_plan_create(rig.runtime, &call, &plan));
    label[0] = 'X';
    strew_buffers buffers = STREW_BUFFERS(.out = out->data, .data = table->data);
    expect_failure(strew_plan_run(plan, rig.stream, &buffers), STREW_ERROR_ARGUMENT, "lookup: ");
    buffers.index = bad->data;
    REQUIRE_OK(strew_plan_run(plan, rig.stream, &buffers));
    strew_plan_destroy(plan);
    expect_report("lookup: gather: ");
}

FORMULA_TEST(message, formulas_and_their_plans_have_labels) {
    make_tensors();
    const strew_formula *formula = parsed("out = table[bad] + 1");
    const strew_binding *bindings = STREW_BIND(NAMED(out), NAMED(table), NAMED(bad));
    strew_formula_options options = STREW_FORMULA_OPTIONS(.label = "step");
    REQUIRE_OK(strew_formula_run(rig.stream, formula, bindings, &options));
    expect_report("step: formula 1:");
    expect_failure(strew_formula_run(rig.stream, formula, bindings + 1, &options),
                   STREW_ERROR_ARGUMENT, "step: formula");

    strew_formula_plan *plan = NULL;
    strew_argument arguments[] = {{.data = out->data}, {.data = table->data}, {.data = bad->data}};
    options.label = "planned";
    REQUIRE_OK(strew_formula_plan_create(rig.runtime, formula, bindings, &options, &plan));
    REQUIRE_OK(strew_formula_plan_run(plan, rig.stream, arguments, NULL, 0));
    expect_report("planned: formula 1:");
    strew_formula_plan_destroy(plan);
}

FORMULA_TEST(message, groups_keep_their_label) {
    strew_groups *groups = NULL;
    make_tensors();
    REQUIRE_OK(strew_groups_create_with(rig.stream, bad, 3,
                                        &STREW_GROUPS_OPTIONS(.label = "router"), &groups));
    expect_report("router: groups: ");
    REQUIRE_OK(strew_groups_rebuild(rig.stream, groups, bad));
    expect_report("router: groups: ");
    expect_failure(strew_groups_rebuild(rig.stream, groups, table), STREW_ERROR_ARGUMENT,
                   "router: groups: ");
    strew_groups_destroy(groups);
}

FORMULA_TEST(message, options_that_end_before_the_label_have_none) {
    make_tensors();
    strew_options older = {.size = offsetof(strew_options, label), .label = "unread"};
    REQUIRE_OK(strew_gather(rig.stream, out, table, bad, &older));
    expect_report("gather: ");
}
