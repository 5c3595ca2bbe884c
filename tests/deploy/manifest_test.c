/* Recording the problems that a program meets. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cache/lock.h"
#include "tests/deploy/fixture.h"

#define HEADER "# strew manifest 1\n"
#define GATHER "gather data=f32[100,8] index=i64[50]"
#define SUM "scatter out=f32[100,8] index=i64[50] reduce=sum"

static void start_recording(void) {
    fixture_start();
    set("manifest_file", "manifest");
    restart("cpu");
}

TestSuite(manifest, .init = start_recording, .fini = fixture_end, .timeout = DEPLOY_SECONDS);

static void assert_manifest(const char *expected) {
    char *contents = file_load("manifest", NULL);
    cr_assert_str_eq(contents, expected);
    free(contents);
}

Test(manifest, lists_each_problem_once_across_restarts) {
    ASSERT_OK(plan(SUM " unique"));
    ASSERT_OK(plan(SUM));
    ASSERT_OK(plan(GATHER));
    restart("cpu");
    ASSERT_OK(plan(GATHER " axis=-2"));
    assert_manifest(HEADER SUM " unique\n" SUM "\n" GATHER "\n");
}

Test(manifest, a_formula_joins_an_older_file_and_serves_without_a_compiler) {
    const char *step =
        "formula \"out = x[i] * k  # \\\"scaled\\\"\" out=f32[5] x=f32[9] i=i64[5] k=0.5";
    char expected[256];
    (void)snprintf(expected, sizeof expected, HEADER GATHER "\n%s\n", step);
    file_save_text("manifest", HEADER GATHER "\n");
    ASSERT_OK(plan(step));
    ASSERT_OK(plan(step));
    assert_manifest(expected);

    restart("sm_90");
    ASSERT_OK(compile(step, STREW_COMPILE_EXACT));
    set("cache_only", "on");
    restart("sm_90");
    ASSERT_OK(plan(step));
    restart("sm_80");
    cr_assert_eq(plan(step), STREW_ERROR_NOT_CACHED);
    ASSERT_HAS(strew_last_error(), step);
}

Test(manifest, finds_its_lines_after_a_lone_cr) {
    file_save_text("manifest", "# strew manifest 1\r" GATHER "\r");
    ASSERT_OK(plan(GATHER));
    assert_manifest("# strew manifest 1\r" GATHER "\r");
}

Test(manifest, adds_nothing_to_a_file_that_could_not_be_read_back) {
    file_save("manifest", HEADER, sizeof HEADER);
    ASSERT_OK(plan(GATHER));
    ASSERT_HAS(warnings, "NUL");
    cr_assert_eq(files_match("manifest").bytes, sizeof HEADER);

    cr_assert_eq(truncate("manifest", 16 << 20), 0);
    ASSERT_OK(plan(GATHER));
    ASSERT_HAS(warnings, "16 MiB");
}

Test(manifest, shows_the_deterministic_setting) {
    ASSERT_OK(strew_runtime_set(runtime, "deterministic", "on"));
    ASSERT_OK(plan(SUM));
    assert_manifest(HEADER SUM " deterministic\n");
}

Test(manifest, lists_a_problem_that_lacks_its_kernels) {
    set("cache_only", "on");
    restart("sm_90");
    cr_assert_eq(plan(GATHER), STREW_ERROR_NOT_CACHED);
    assert_manifest(HEADER GATHER "\n");
}

Test(manifest, lists_the_building_of_groups) {
    strew_stream *stream = NULL;
    strew_groups *groups = NULL;
    _Alignas(16) int64_t values[2] = {0};
    strew_tensor index = {values, STREW_I64, .rank = 1, .shape = (int64_t[]){2}};
    ASSERT_OK(strew_stream_create(runtime, &stream));
    ASSERT_OK(strew_groups_create(stream, &index, 7, NULL, &groups));
    assert_manifest(HEADER "scatter out=u8[7,0] index=i64[2] groups\n");
    strew_groups_destroy(groups);
    strew_stream_destroy(stream);
}

Test(manifest, goes_on_from_a_file_that_an_editor_saved) {
    file_save_text("manifest", "\xef\xbb\xbf# strew manifest 1\r\n" GATHER "\r\n# a note");
    ASSERT_OK(plan(GATHER));
    ASSERT_OK(plan(SUM));
    assert_manifest("\xef\xbb\xbf# strew manifest 1\r\n" GATHER "\r\n# a note\n" SUM "\n");
}

Test(manifest, leaves_another_kind_of_file_alone) {
    file_save_text("manifest", "# strew manifest 12\n");
    ASSERT_OK(plan(GATHER));
    assert_manifest("# strew manifest 12\n");
    ASSERT_HAS(warnings, "not a manifest");
}

Test(manifest, a_file_that_cannot_be_written_fails_no_plan) {
    cr_assert_eq(mkdir("manifest", 0700), 0);
    ASSERT_OK(plan(GATHER));
    ASSERT_HAS(warnings, "cannot add a problem to");
}

Test(manifest, a_lock_that_is_kept_fails_no_plan) {
    int file = open("manifest", O_RDWR | O_CREAT, 0600);
    cr_assert_eq(lock_wait(file, 0, 0), LOCK_TAKEN);
    ASSERT_OK(strew_runtime_set(runtime, "cache_wait_ms", "5"));
    ASSERT_OK(plan(GATHER));
    ASSERT_HAS(warnings, "holds its lock");
    lock_file_close(file);
}

enum { SIZES = 60 };

static void *plan_all_sizes(void *failures) {
    for (int size = 0; size < SIZES; size++) {
        char line[64];
        (void)snprintf(line, sizeof line, "gather data=f32[9] index=i64[%d]", size);
        *(int *)failures += plan(line) != STREW_OK;
    }
    return NULL;
}

static bool plan_in_two_threads(int number) {
    int failures[2] = {0};
    pthread_t thread;
    (void)number;
    if (pthread_create(&thread, NULL, plan_all_sizes, &failures[0]) != 0)
        return false;
    plan_all_sizes(&failures[1]);
    return pthread_join(thread, NULL) == 0 && failures[0] + failures[1] == 0;
}

Test(manifest, threads_and_processes_write_each_line_once) {
    char expected[SIZES * 64] = HEADER;
    for (int size = 0; size < SIZES; size++)
        (void)sprintf(strchr(expected, '\0'), "gather data=f32[9] index=i64[%d]\n", size);
    cr_assert(children_race(plan_in_two_threads, 6));
    assert_manifest(expected);
}

Test(manifest, refills_a_folder_after_a_template_has_changed) {
    ASSERT_OK(plan(GATHER));
    char *contents = file_load("manifest", NULL);
    const char *recorded = contents + strlen(HEADER);
    restart("sm_90");
    ASSERT_OK(compile(recorded, 0));

    cr_assert_eq(mkdir("templates", 0700), 0);
    file_save_text("templates/base/primitives.cuh", "// a later version\n");
    set("template_dir", "templates");
    restart("sm_90");
    ASSERT_OK(strew_runtime_set(runtime, "cache_only", "on"));
    cr_assert_eq(plan(GATHER), STREW_ERROR_NOT_CACHED);
    restart("sm_90");
    ASSERT_OK(compile(recorded, 0));
    ASSERT_OK(strew_runtime_set(runtime, "cache_only", "on"));
    ASSERT_OK(plan("gather data=f32[7,3] index=i64[100000]"));
    free(contents);
}
