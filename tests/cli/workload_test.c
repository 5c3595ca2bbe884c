/* The inputs, floors and checks of strew bench. */
#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "cli/workload.h"

static struct problem problem;
static struct random_index drawn;

static void release(void) {
    free(problem.call);
    problem.call = NULL;
    random_index_release(&drawn);
}

TestSuite(workload, .fini = release);

static const int64_t *draw(const char *line, const char *name) {
    const struct distribution *distribution = NULL;
    release();
    cr_assert_eq(strew_call_parse(line, &problem.call, NULL), STREW_OK, "%s", strew_last_error());
    cr_assert_eq(distribution_find(name, &distribution), DONE);
    distribution = distribution_keeping(distribution, problem.call->options);
    cr_assert_eq(random_index_create(problem.call, distribution, &drawn), DONE, "%s",
                 message_get());
    return (const int64_t *)drawn.span;
}

static int compare_falling(const void *a, const void *b) {
    return *(const int *)b - *(const int *)a;
}

/* How often each of 100 places is drawn, the commonest first. */
static void count_places(const int64_t *values, int count, int counts[100]) {
    memset(counts, 0, 100 * sizeof *counts);
    for (int i = 0; i < count; i++) {
        cr_assert(values[i] >= 0 && values[i] < 100);
        counts[values[i]]++;
    }
    qsort(counts, 100, sizeof *counts, compare_falling);
}

Test(workload, uniform_reaches_all_places_about_equally) {
    int counts[100];
    count_places(draw("gather data=f32[100] index=i64[20000]", "uniform"), 20000, counts);
    cr_expect(counts[0] < 260 && counts[99] > 140, "%d to %d", counts[99], counts[0]);
}

Test(workload, zipf_gives_rank_r_the_weight_one_over_r) {
    int counts[100];
    count_places(draw("gather data=f32[100] index=i64[50000]", "zipf"), 50000, counts);
    for (int rank = 1; rank <= 3; rank++) /* the 100th harmonic number is 5.187 */
        cr_expect_float_eq(counts[rank - 1], 50000 / 5.187 / rank, 250);
}

Test(workload, permutation_reaches_all_places_equally) {
    int counts[100];
    count_places(draw("gather data=f32[100] index=i64[800]", "permutation"), 800, counts);
    cr_expect(counts[0] == 8 && counts[99] == 8);
}

Test(workload, all_to_one_reaches_one_row) {
    draw("gather data=f32[100,7] index=i64[50]", "all-to-one");
    cr_expect_eq(drawn.reached, 7);
}

Test(workload, promises_outrank_the_distribution) {
    const int64_t *values = draw("scatter out=f32[70000] index=i64[900] unique sorted", "zipf");
    for (int i = 1; i < 900; i++)
        cr_assert_lt(values[i - 1], values[i]);
}

Test(workload, each_line_of_an_element_index_is_drawn_by_itself) {
    const int64_t *values = draw("gather-elements data=f32[5,3] index=i64[5,3]:[1,5] index-base=10",
                                 "sorted-permutation");
    for (int i = 0; i < 15; i++)
        cr_expect_eq(values[i], 10 + i % 5);
}

Test(workload, coordinates_cover_their_axes) {
    const int64_t *values = draw("gather-nd data=f32[2,3,4] index=i64[6,2]", "sorted-permutation");
    cr_expect_arr_eq(values, ((int64_t[]){0, 0, 0, 1, 0, 2, 1, 0, 1, 1, 1, 2}),
                     12 * sizeof *values);
    cr_expect_eq(drawn.reached, 24);
}

Test(workload, offsets_give_even_bags) {
    const int64_t *offsets = draw("scatter out=f32[4] updates=f32[10] offsets=i64[5]", "zipf");
    cr_expect_arr_eq(offsets, ((int64_t[]){0, 2, 5, 7, 10}), 5 * sizeof(int64_t));
}

Test(workload, sources_do_not_follow_the_destinations) {
    const int64_t *index =
        draw("scatter out=f32[999] index=i64[50] updates=f32[999] source-index=i64[50]", "uniform");
    cr_expect_arr_neq(index, drawn.source_span, 50 * sizeof *index);
    cr_expect(drawn.source_reached > 40 && drawn.source_reached <= 50);
}

Test(workload, floors_count_each_needed_byte_once) {
    static const struct {
        const char *line;
        int64_t bytes;
    } cases[] = {
        /* 10 entries of 8 bytes reach one row of 16 bytes, among 100 rows. */
        {"gather data=f32[100,4] index=i64[10]", 80 + 16 + 160},
        {"scatter out=f32[100,4] index=i64[10] reduce=sum", 80 + 160 + 1600},
        {"scatter data=f32[100,4] index=i64[10] reduce=sum", 80 + 160 + 1600 + 1600},
        {"scatter data=f32[100,4] index=i64[10] reduce=sum in-place", 80 + 160 + 16 + 16},
        {"scatter data=f32[100,4] index=i64[10] in-place", 80 + 16 + 16},
        {"scatter out=f32[100,4] index=i64[10] updates=f32[10,4]:[0,0] reduce=sum", 80 + 4 + 1600},
        {"gather-elements data=f32[100,4] index=i64[10,4]:[1,0]", 80 + 16 + 160},
        {"gather out=f32[10,4] data=f16[100,4] index=i64[10]", 80 + 8 + 160},
        {"scatter out=f32[100,4] index=i64[10] reduce=max arg count", 80 + 160 + 1600 + 3200 + 800},
        /* 1000 entries read all of 3 rows of 8 bytes. */
        {"scatter out=f32[2,4] updates=f16[3,4] offsets=i32[3] source-index=i8[1000] "
         "weights=f16[1000] reduce=sum",
         12 + 1000 + 2000 + 24 + 32},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        draw(cases[i].line, "all-to-one");
        cr_expect_eq(compulsory_bytes(problem.call, &drawn), cases[i].bytes, "%s", cases[i].line);
    }
}

Test(workload, the_check_finds_one_wrong_element) {
    struct device cpu = {0};
    struct workload first = {0};
    struct workload second = {0};
    draw("scatter data=f32[300000] index=i64[1000] reduce=sum in-place", "uniform");
    cr_assert_eq(device_open(&cpu, "cpu", NULL), DONE);
    cr_assert_eq(workload_create(&cpu, &problem, &drawn, &first), DONE);
    cr_assert_eq(workload_create(&cpu, &problem, &drawn, &second), DONE);
    cr_expect_neq(((float *)first.out.lowest)[299999], 0, "the block was not replicated");

    cr_assert_eq(workload_run_afresh(&first), DONE);
    cr_expect_eq(workload_compare(&first, &second), FAILED);
    cr_assert_eq(workload_run_afresh(&first), DONE);
    cr_assert_eq(workload_run_afresh(&second), DONE);
    cr_expect_eq(workload_compare(&first, &second), DONE);

    ((float *)first.out.lowest)[123] += 0.0625F;
    cr_expect_eq(workload_compare(&first, &second), FAILED);
    cr_expect(
        strstr(message_get(), "1 of 300000 elements differ from the CPU's, the first at 123"));
    workload_destroy(&first);
    workload_destroy(&second);
    device_close(&cpu);
}
