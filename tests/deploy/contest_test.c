/* How the winner is found, with times that the tests make up. Nothing is compiled or run. */
#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

#include "api/run/stream.h"
#include "runtime/base/error.h"
#include "runtime/cuda/tuning/contest.h"
#include "tests/support/lowered.h"
#include "tests/support/rig.h"

#define SUM "scatter out=f32[1000000,16] index=i64[4000000] reduce=sum"
#define ASSERT_OK(call) cr_assert_eq(call, STREW_OK, "%s", strew_last_error())
#define EXPECT_REPORTED(part) cr_expect(strstr(report, part), "no \"%s\" in: %s", part, report)

/* Any way that is not listed takes 100 microseconds. A time of 0 stands for a lack of memory. */
struct result {
    const char *strategy;
    int block_threads;
    double time;
};

static struct settings settings;
static char report[4096];

static strew_status look_up_time(void *results, double *time) {
    *time = 100;
    for (const struct result *result = results; result->strategy; result++)
        if (strcmp(result->strategy, settings.strategy) == 0 &&
            result->block_threads == settings.block_threads)
            *time = result->time;
    return *time > 0 ? STREW_OK : FAIL(STREW_ERROR_MEMORY, "no room");
}

static strew_status hold_contest(const char *line, struct result *results) {
    struct rig rig;
    struct problem problem;
    struct text text = {0};
    rig_configure(&rig, RIG_HOST);
    rig_use_empty_cache(&rig);
    rig.host->card.multiprocessors = 132;
    cr_assert(rig_start(&rig));
    cr_assert(lowered_from(&problem, "%s", line));
    const struct settings *held = runtime_hold_settings(rig.runtime);
    settings = *held;
    settings_release(held);
    strew_status status = contest_run(&(struct contest){
        rig.stream->queue, &problem, line, &settings, false, look_up_time, results, &text});
    (void)snprintf(report, sizeof report, "%s", text.chars);
    free(text.chars);
    rig_close(&rig);
    return status;
}

#define CONTEST(line, ...) hold_contest(line, (struct result[]){__VA_ARGS__, {0}})

Test(contest, the_fastest_strategy_wins) {
    ASSERT_OK(CONTEST(SUM, {"atomic", 0, 50}));
    EXPECT_REPORTED("tuned: atomic\n");
    ASSERT_OK(CONTEST(SUM, {"grouped", 0, 50}));
    EXPECT_REPORTED("tuned: grouped\n");
}

Test(contest, a_block_size_can_bring_the_second_to_the_front) {
    ASSERT_OK(CONTEST(SUM, {"atomic", 0, 90}, {"grouped", 256, 60}));
    EXPECT_REPORTED("tuned: grouped with block_threads=256\n");
}

Test(contest, no_block_size_is_tried_for_a_strategy_far_behind) {
    ASSERT_OK(CONTEST(SUM, {"atomic", 0, 10}));
    cr_expect_not(strstr(report, "grouped with"), "%s", report);
}

Test(contest, a_gain_within_the_noise_keeps_the_usual_block_size) {
    ASSERT_OK(CONTEST(SUM " deterministic", {"grouped", 256, 99}));
    EXPECT_REPORTED("grouped with block_threads=256: 99.0 us");
    EXPECT_REPORTED("tuned: grouped\n");
}

Test(contest, a_hopeless_strategy_is_not_timed) {
    /* One block would go through all the entries. */
    ASSERT_OK(CONTEST("scatter out=f32[256] index=i32[1000000000] reduce=sum", {"tile", 0, 1}));
    EXPECT_REPORTED("tile: skipped");
}

Test(contest, a_way_that_lacks_memory_loses) {
    ASSERT_OK(CONTEST(SUM, {"grouped", 0, 0}));
    EXPECT_REPORTED("grouped: no room");
    EXPECT_REPORTED("tuned: atomic\n");
    cr_expect_eq(CONTEST(SUM " deterministic", {"grouped", 0, 0}), STREW_ERROR_MEMORY);
}
