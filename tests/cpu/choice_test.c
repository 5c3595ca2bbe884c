/* Which strategy a call gets, and how much scratch memory. Plans only: nothing runs. */
#include <criterion/criterion.h>
#include <string.h>

#include "strew/call_text.h"
#include "tests/cpu/fixture.h"

static struct cpu cpu;

static void set_up(void) {
    cpu = cpu_open(8);
}

static void tear_down(void) {
    cpu_close(cpu);
}

TestSuite(choice, .init = set_up, .fini = tear_down);

static strew_status plan_text(const char *text, strew_plan **plan) {
    strew_call *call = NULL;
    REQUIRE_OK(strew_call_parse(text, &call, NULL));
    strew_status status = strew_plan_create(cpu.runtime, call, plan);
    free(call);
    return status;
}

/* Returns the workspace's size. */
static size_t expect_strategy(const char *text, const char *strategy) {
    strew_plan *plan = NULL;
    REQUIRE_OK(plan_text(text, &plan));
    cr_expect_str_eq(strew_plan_strategy(plan), strategy, "%s gets %s", text,
                     strew_plan_strategy(plan));
    size_t size = strew_plan_workspace_size(plan);
    strew_plan_destroy(plan);
    return size;
}

static void expect_refusal(const char *text, strew_status status, const char *phrase) {
    strew_plan *plan = NULL;
    cr_expect_eq(plan_text(text, &plan), status);
    cr_expect(strstr(strew_last_error(), phrase), "%s", strew_last_error());
}

Test(choice, small_and_unique_updates_need_no_scratch) {
    cr_expect_eq(expect_strategy("scatter data=f32[50] index=i64[100] reduce=sum", "direct"), 0);
    cr_expect_eq(expect_strategy("scatter data=f16[9000,512] index=i32[5000] unique", "direct"), 0);
}

Test(choice, only_many_wide_rows_of_a_vast_table_are_gathered_in_order) {
    const char *text = "gather data=f32[5000000,160] index=i64[500000]";
    cr_expect_leq(expect_strategy(text, "ordered"), 500000 * 20);
    expect_strategy("gather data=f32[500000,160] index=i64[500000]", "gather");
    expect_strategy("gather data=f32[5000000,160] index=i64[100000]", "gather");
    expect_strategy("gather data=f32[9000000,96] index=i64[500000]", "gather");
    cpu_set(cpu, "scratch_limit", "1000");
    cr_expect_eq(expect_strategy(text, "gather"), 0);
}

Test(choice, many_lines_are_tiled) {
    expect_strategy("scatter-elements out=f32[900,700] index=i64[900,700] reduce=max", "tile");
    expect_strategy("scatter-elements data=f16[900,700] index=i64[900,700] axis=1 reduce=sum",
                    "tile");
}

Test(choice, a_small_busy_output_is_copied) {
    expect_strategy("scatter out=f64[300] index=i32[5000000] reduce=mean", "private");
}

Test(choice, a_large_table_of_single_elements_is_striped) {
    expect_strategy("scatter data=f32[9000000] index=i64[2000000] reduce=sum in-place", "striped");
}

Test(choice, short_rows_in_a_cached_table_take_one_sweep) {
    expect_strategy("scatter data=f32[2000000] index=i64[2000000] reduce=sum in-place", "direct");
    expect_strategy("scatter data=f32[500000,4] index=i64[500000] in-place", "direct");
    expect_strategy("scatter data=f32[500000,4] index=i64[500000] index-base=1 in-place",
                    "striped");
}

Test(choice, short_rows_are_sorted_only_for_many_threads) {
    const char *text = "scatter data=f32[2000000,32] index=i64[2000000] reduce=sum in-place";
    expect_strategy(text, "grouped");
    cpu_set(cpu, "cpu_threads", "2");
    expect_strategy(text, "striped");
}

Test(choice, threads_share_only_very_long_rows) {
    expect_strategy("scatter data=f32[9000,4096] index=i64[5000] reduce=sum in-place", "grouped");
    expect_strategy("scatter data=f32[90,500000] index=i64[50] reduce=sum in-place", "direct");
}

Test(choice, many_long_rows_are_sorted_to_be_assigned) {
    cpu_set(cpu, "cpu_threads", "1");
    expect_strategy("scatter data=f32[9000,512] index=i64[5000] in-place", "grouped");
    expect_strategy("scatter data=f32[9000,512] index=i64[50] in-place", "direct");
    expect_strategy("scatter-nd data=f32[4096,64,256] index=i64[4096,1,1] batch-dims=1 in-place",
                    "direct");
}

Test(choice, wide_rows_and_a_fixed_order_are_grouped) {
    expect_strategy("scatter out=bf16[900000,96] index=i64[3000000] reduce=sum", "grouped");
    expect_strategy("scatter out=f32[300] index=i64[256] reduce=sum deterministic", "grouped");
}

Test(choice, few_entries_are_not_sorted) {
    expect_strategy("scatter out=f32[300] index=i64[65] reduce=sum deterministic", "hashed");
    expect_strategy("scatter data=f16[90000,8] index=i64[255] reduce=mean in-place", "hashed");
}

Test(choice, scratch_grows_linearly) {
    size_t small =
        expect_strategy("scatter out=f32[1000000,96] index=i64[4000000] reduce=mean", "grouped");
    size_t large =
        expect_strategy("scatter out=f32[10000000,96] index=i64[40000000] reduce=mean", "grouped");
    cr_expect_leq(small, 4000000 * 20);
    cr_expect_leq(large, 10 * small);
}

Test(choice, scratch_in_place_follows_the_updates) {
    const char *text = "scatter data=f16[1000000000,8] index=i64[1000] reduce=mean in-place";
    cr_expect_lt(expect_strategy(text, "grouped"), 64 << 10);
}

Test(choice, a_scratch_limit_finds_another_way) {
    const char *text = "scatter out=f32[900000,96] index=i64[3000000] reduce=sum";
    cr_expect_gt(expect_strategy(text, "grouped"), 1000);
    cpu_set(cpu, "scratch_limit", "1000");
    cr_expect_eq(expect_strategy(text, "striped"), 0);
}

Test(choice, a_scratch_limit_takes_fewer_copies) {
    const char *text = "scatter out=f32[1000] index=i64[3000000] reduce=mean";
    cr_expect_gt(expect_strategy(text, "private"), 40000);
    cpu_set(cpu, "scratch_limit", "40000");
    cr_expect_leq(expect_strategy(text, "private"), 40000);
}

Test(choice, a_scratch_limit_that_nothing_meets_is_named) {
    cpu_set(cpu, "scratch_limit", "1000");
    expect_refusal("scatter out=f16[5000] index=i64[5000] reduce=sum", STREW_ERROR_MEMORY,
                   "scratch_limit leaves it 1000");
}

Test(choice, an_unknown_strategy_lists_the_known_ones) {
    cpu_set(cpu, "cpu_strategy", "atomic");
    expect_refusal("gather data=f32[5] index=i64[5]", STREW_ERROR_SETTING, "striped grouped");
}

Test(choice, a_forced_strategy_says_why_it_cannot_serve) {
    cpu_set(cpu, "cpu_strategy", "direct");
    expect_refusal("scatter out=f16[5] index=i64[5] reduce=sum", STREW_ERROR_UNSUPPORTED,
                   "partial results");
}

Test(choice, forcing_a_strategy_leaves_a_small_call_on_one_thread) {
    strew_plan *plan = NULL;
    char *text = NULL;
    cpu_set(cpu, "cpu_strategy", "striped");
    REQUIRE_OK(plan_text("scatter out=f32[16,4] index=i64[8] reduce=sum", &plan));
    REQUIRE_OK(strew_plan_explain(plan, 0, &text));
    cr_expect(strstr(text, "threads: 1 of 8"), "%s", text);
    free(text);
    strew_plan_destroy(plan);
}

Test(choice, the_explanation_gives_the_reason_and_the_threads) {
    strew_plan *plan = NULL;
    char *text = NULL;
    REQUIRE_OK(plan_text("scatter out=f32[300] index=i32[5000000] reduce=sum", &plan));
    REQUIRE_OK(strew_plan_explain(plan, 0, &text));
    cr_expect(strstr(text, "many updates reach each cell") && strstr(text, "threads: 8 of 8"), "%s",
              text);
    free(text);
    strew_plan_destroy(plan);
}
