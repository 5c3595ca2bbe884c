/* Forking and exiting while handles are alive. */
#include <criterion/criterion.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/errand.h"
#include "tests/support/require.h"
#include "tests/support/rig.h"

TestSuite(process, .timeout = 120);

/* Static, so that a process that exits with them has leaked nothing. */
static struct rig rig;
static struct errand errand;

/* Afterwards the CPU's threads run, or kernels are loaded. */
static void start_working(enum rig_kind kind) {
    rig_configure(&rig, kind);
    REQUIRE_OK(strew_config_set(rig.config, "cpu_threads", "4"));
    REQUIRE_OK(strew_config_set(rig.config, "cpu_strategy", "private"));
    REQUIRE_OK(strew_config_set(rig.config, "cpu_always_split", "on"));
    REQUIRE(rig_start(&rig), "no %s", rig_name(kind));
    errand_create(&errand, kind == RIG_CPU ? 100000 : 100, 50);
    errand_require(&errand, rig.runtime, rig.stream);
}

static void stop_working(void) {
    errand_destroy(&errand, rig.runtime);
    rig_close(&rig);
}

static void expect_child_succeeds(void (*child)(void)) {
    pid_t process = fork();
    if (process == 0) {
        alarm(60);
        child();
        _exit(0);
    }
    int status = -1;
    cr_assert_eq(waitpid(process, &status, 0), process);
    cr_expect_eq(status, 0, "the child ended with status %#x", status);
}

static void work_and_destroy(void) {
    errand_require(&errand, rig.runtime, rig.stream);
    strew_stream_destroy(rig.stream);
    strew_runtime_destroy(rig.runtime);
}

Test(process, the_cpu_works_on_both_sides_of_a_fork) {
    start_working(RIG_CPU);
    expect_child_succeeds(work_and_destroy);
    errand_require(&errand, rig.runtime, rig.stream);
    stop_working();
}

/* ASan's own allocator can be left locked by a fork. */
#if !defined(__SANITIZE_ADDRESS__)
static atomic_bool is_over;

static void *keep_changing_settings(void *unused) {
    while (!is_over)
        REQUIRE_OK(strew_runtime_set(rig.runtime, "scratch_limit", "1 GiB"));
    return unused;
}

static void plan_once(void) {
    strew_plan *plan = NULL;
    alarm(10);
    REQUIRE_OK(strew_plan_create(rig.runtime, &errand.call, &plan));
}

Test(process, a_child_can_plan_though_a_thread_was_changing_the_settings) {
    start_working(RIG_CPU);
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, keep_changing_settings, NULL), 0);
    for (int i = 0; i < 200; i++)
        expect_child_succeeds(plan_once);
    is_over = true;
    pthread_join(thread, NULL);
    stop_working();
}
#endif

static void fail_and_destroy(void) {
    strew_status status = strew_run(rig.stream, &errand.call);
    REQUIRE(status == STREW_ERROR_DRIVER || status == STREW_ERROR_CONTEXT_LOST, "%s",
            strew_status_name(status));
    strew_stream_destroy(rig.stream);
    strew_runtime_destroy(rig.runtime);
}

Test(process, cuda_fails_cleanly_in_a_forked_child_and_goes_on_in_the_parent) {
    start_working(RIG_HOST);
    expect_child_succeeds(fail_and_destroy);
    errand_require(&errand, rig.runtime, rig.stream);
    stop_working();
}

static void exit_while_working(enum rig_kind kind) {
    start_working(kind);
    REQUIRE_OK(strew_run(rig.stream, &errand.call));
    exit(0);
}

static void exit_on_the_cpu(void) {
    exit_while_working(RIG_CPU);
}

static void exit_on_cuda(void) {
    exit_while_working(RIG_HOST);
}

Test(process, may_exit_with_live_handles) {
    expect_child_succeeds(exit_on_the_cpu);
    expect_child_succeeds(exit_on_cuda);
}
