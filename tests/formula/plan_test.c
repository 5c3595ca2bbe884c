/* What a plan needs when it runs, and what makes a new kernel. */
#include "tests/faults/heap.h"
#include "tests/formula/fixture.h"

static const char STEP[] = "out = sum(relu(x[source] + shift), by=target)";

struct step {
    const strew_tensor *out, *x, *source, *target;
};

static struct step step_create(double scale) {
    return (struct step){FILLED(9, STREW_F32, 3), VECTOR(STREW_F32, scale, 2 * scale, -8 * scale),
                         VECTOR(STREW_I32, 0, 1, 2, 1), VECTOR(STREW_I32, 2, 0, 0, 2)};
}

#define STEP_BINDINGS(step, amount)                                                                \
    STREW_BIND({"out", .tensor = (step).out}, {"x", .tensor = (step).x},                           \
               {"source", .tensor = (step).source}, {"target", .tensor = (step).target},           \
               {"shift", .number = strew_float(amount)})

#define STEP_ARGUMENTS(step, amount)                                                               \
    ((strew_argument[]){{.data = (step).out->data},                                                \
                        {.data = (step).x->data},                                                  \
                        {.data = (step).source->data},                                             \
                        {.number = strew_float(amount)},                                           \
                        {.data = (step).target->data}})

/* It rises whenever a kernel is compiled, looked for on disk or loaded. */
static uint64_t kernel_work(void) {
    return rig_counter(&rig, "compiles") + rig_counter(&rig, "cache_hits") +
           rig_counter(&rig, "kernels_loaded");
}

FORMULA_TEST(plan, takes_new_numbers_and_addresses_without_allocating_or_compiling) {
    struct step first = step_create(1), second = step_create(10);
    strew_formula_plan *plan = planned(STEP, STEP_BINDINGS(first, 0));
    void *workspace = workspace_for(plan);
    size_t size = strew_formula_plan_workspace_size(plan);
    uint64_t work = kernel_work();
    heap_fail_at(1);
    strew_status statuses[] = {
        strew_formula_plan_run(plan, rig.stream, STEP_ARGUMENTS(first, 0.5), workspace, size),
        strew_formula_plan_run(plan, rig.stream, STEP_ARGUMENTS(second, -15), workspace, size)};
    bool allocated = heap_has_failed();
    heap_fail_at(0);
    cr_expect_not(allocated);
    cr_expect(statuses[0] == STREW_OK && statuses[1] == STREW_OK, "%s", strew_last_error());
    cr_expect_eq(kernel_work(), work);
    cr_expect_eq(rig_counter(&rig, "scratch_allocations"), 0);
    EXPECT_VALUES(first.out, 2.5, 0, 4);
    EXPECT_VALUES(second.out, 5, 0, 5);
}

FORMULA_TEST(plan, is_made_without_addresses_and_runs_without_a_workspace) {
    struct step shapes = {&SHAPED(STREW_F32, 3), &SHAPED(STREW_F32, 3), &SHAPED(STREW_I32, 4),
                          &SHAPED(STREW_I32, 4)};
    strew_formula_plan *plan = planned(STEP, STEP_BINDINGS(shapes, 0));
    struct step step = step_create(1);
    REQUIRE_OK(strew_formula_plan_run(plan, rig.stream, STEP_ARGUMENTS(step, 1), NULL, 0));
    EXPECT_VALUES(step.out, 3, 0, 5);
}

FORMULA_TEST(plan, refuses_a_short_workspace_and_numbers_that_it_was_not_made_for) {
    const strew_tensor *out = FILLED(9, STREW_I64, 4), *ids = VECTOR(STREW_I64, 5, 1, 5, 3);
    strew_formula_plan *plan =
        planned("out = unique(ids[0:n]) * k",
                STREW_BIND(NAMED(out), NAMED(ids), {"n", .number = strew_int(3)},
                           {"k", .number = strew_int(1)}));
    void *workspace = workspace_for(plan);
    size_t size = strew_formula_plan_workspace_size(plan);
    cr_assert_gt(size, 1);
    const struct {
        strew_scalar n, k;
        size_t size;
    } wrong[] = {{strew_int(3), strew_int(2), size - 1},
                 {strew_int(4), strew_int(2), size},
                 {strew_int(3), strew_float(2.5), size}};
    strew_argument arguments[4] = {{.data = out->data}, {.data = ids->data}};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        arguments[2].number = wrong[i].n;
        arguments[3].number = wrong[i].k;
        cr_expect_eq(strew_formula_plan_run(plan, rig.stream, arguments, workspace, wrong[i].size),
                     STREW_ERROR_ARGUMENT, "case %zu", i);
    }
    EXPECT_VALUES(out, 9);
    arguments[3].number = strew_int(2);
    REQUIRE_OK(strew_formula_plan_run(plan, rig.stream, arguments, workspace, size));
    EXPECT_VALUES(out, 2, 10, 0, 0);
}

FORMULA_TEST(plan, takes_other_groups_and_tables) {
    const strew_tensor *out = FILLED(9, STREW_F32, 2), *ids = VECTOR(STREW_I32, 0, 1, 1);
    const strew_tensor tables[] = {*VECTOR(STREW_F32, 1), *VECTOR(STREW_F32, 2, 4)};
    strew_groups *groups[2] = {0};
    REQUIRE_OK(strew_groups_create(rig.stream, ids, 2, NULL, &groups[0]));
    REQUIRE_OK(strew_groups_create(rig.stream, VECTOR(STREW_I32, 1, 0, 1), 2, NULL, &groups[1]));
    strew_formula_plan *plan =
        planned("out = sum(tables[ids, ids], by=groups)",
                STREW_BIND(NAMED(out), NAMED(ids), {"tables", .tensor = tables, .table_count = 2},
                           {"groups", .groups = groups[0]}));
    void *others[] = {VECTOR(STREW_F32, 10)->data, VECTOR(STREW_F32, 20, 40)->data};
    strew_argument arguments[] = {
        {.data = out->data}, {.tables = others}, {.data = ids->data}, {.groups = groups[1]}};
    REQUIRE_OK(strew_formula_plan_run(plan, rig.stream, arguments, NULL, 0));
    EXPECT_VALUES(out, 40, 50);
    strew_groups_destroy(groups[0]);
    strew_groups_destroy(groups[1]);
}

FORMULA_TEST(plan, of_a_direct_call_is_kept_for_new_numbers_and_addresses) {
    struct step first = step_create(1), second = step_create(10);
    strew_formula *formula = parsed(STEP);
    REQUIRE_OK(strew_formula_run(rig.stream, formula, STEP_BINDINGS(first, 0.5), NULL));
    uint64_t work = kernel_work();
    heap_fail_at(1);
    strew_status status = strew_formula_run(rig.stream, formula, STEP_BINDINGS(second, -15), NULL);
    bool allocated = heap_has_failed();
    heap_fail_at(0);
    cr_expect_not(allocated);
    cr_expect_eq(status, STREW_OK);
    cr_expect_eq(kernel_work(), work);
    EXPECT_VALUES(first.out, 2.5, 0, 4);
    EXPECT_VALUES(second.out, 5, 0, 5);
}

FORMULA_TEST(plan, of_a_direct_call_is_not_reused_for_another_size_or_formula) {
    const strew_tensor *out = FILLED(9, STREW_I64, 1), *x = VECTOR(STREW_I64, 1, 2, 4, 8);
    strew_formula *formula = parsed("out = sum(x[:n], axis=0)");
    for (int n = 2; n <= 3; n++) {
        REQUIRE_OK(strew_formula_run(
            rig.stream, formula, STREW_BIND(NAMED(out), NAMED(x), {"n", .number = strew_int(n)}),
            NULL));
        EXPECT_VALUES(out, (1 << n) - 1);
    }
    /* The second is likely to be given the memory of the first. */
    REQUIRE_OK(RUN("out = x[1]", NAMED(out), NAMED(x)));
    REQUIRE_OK(RUN("out = x[2]", NAMED(out), NAMED(x)));
    EXPECT_VALUES(out, 4);
}

FORMULA_TEST(plan, needs_no_new_kernel_for_other_names_and_spacing) {
    if (rig.kind == RIG_CPU)
        cr_skip_test("the CPU has no kernels");
    struct step step = step_create(1);
    planned(STEP, STEP_BINDINGS(step, 0));
    uint64_t work = kernel_work();
    const strew_binding *bindings =
        STREW_BIND({"secret_d", .tensor = step.target}, {"secret_c", .tensor = step.source},
                   {"secret_b", .tensor = step.x}, {"secret_a", .tensor = step.out},
                   {"secret_e", .number = strew_float(1)});
    const char *text = "# secret\n\nsecret_t=(secret_b [secret_c])+secret_e ;"
                       "secret_a=sum( relu(secret_t),by = secret_d )\n";
    REQUIRE_OK(run_with(text, bindings, NULL));
    EXPECT_VALUES(step.out, 3, 0, 5);
    cr_expect_eq(kernel_work(), work);
    planned("out = sum(abs(x[source] + shift), by=target)", STEP_BINDINGS(step, 0));
    cr_expect_gt(kernel_work(), work);
}

FORMULA_TEST(plan, of_a_sum_at_unique_places_takes_scratch_by_the_entries) {
    const strew_tensor *i = tensor_create(SHAPED(STREW_I64, 900), LIST(0x1p40 - 1, 7, 0x1p33));
    const strew_tensor *v = tensor_create(SHAPED(STREW_F32, 900, 2), LIST(1, 2, 3, 4, 5, 6));
    const strew_tensor *out = FILLED(9, STREW_F32, 4, 2), *rows = FILLED(9, STREW_I64, 4);
    const strew_binding *bindings = STREW_BIND(NAMED(out), NAMED(rows), NAMED(v), NAMED(i));
    const char *text = "out = sum(v, by=i, size=2**40)[unique(i)]; rows = unique(i)";
    cr_expect_leq(strew_formula_plan_workspace_size(planned(text, bindings)), 1 << 20);
    REQUIRE_OK(strew_runtime_set(rig.runtime, "scratch_limit", "1MiB"));
    REQUIRE_OK(run_with(text, bindings, NULL));
    EXPECT_VALUES(out, 900, 1200, 1500, 1800, 300, 600, 0, 0);
    EXPECT_VALUES(rows, 7, 0x1p33, 0x1p40 - 1, 0);
}
