/* Many threads and processes that want the same kernels. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/wait.h>

#include "tests/jit/fixture.h"

JIT_SUITE(crowd);

enum { KERNELS = 6 };

/* Each number asks in another order, which would deadlock a builder that held several locks. */
static bool kernels_build(struct jit *jit, int number) {
    struct kernel_spec specs[KERNELS] = {0};
    struct kernel_image images[KERNELS];
    for (int i = 0; i < KERNELS; i++) {
        specs[i].name = "first";
        snprintf(specs[i].defines, sizeof specs[i].defines, "ECHO_SLOWLY=1 N=%d",
                 (number + (number % 2 ? i : KERNELS - i)) % KERNELS);
    }
    if (jit_build(jit, &settings, target, mode, specs, KERNELS, images) != STREW_OK)
        return false;
    bool right = true;
    for (int i = 0; i < KERNELS; i++) {
        char define[32];
        snprintf(define, sizeof define, "#define N %s\n", strrchr(specs[i].defines, '=') + 1);
        right &= strstr(images[i].bytes, define) != NULL;
        free(images[i].bytes);
    }
    return right;
}

static bool process_build(int number) {
    struct jit *jit;
    return jit_create(&counters, &jit) == STREW_OK && kernels_build(jit, number);
}

Test(crowd, thirty_two_processes_compile_each_kernel_once) {
    cr_assert(children_race(process_build, 32));
    cr_assert_eq(compiles(), KERNELS);
    cr_assert_eq(files_match(ENTRIES).count, KERNELS);
}

static void *thread_build(void *jit) {
    static atomic_int number;
    return kernels_build(jit, number++) ? jit : NULL;
}

static void threads_compile_each_kernel_once(void) {
    struct jit *jit;
    pthread_t threads[8];
    cr_assert_eq(jit_create(&counters, &jit), STREW_OK);
    for (int i = 0; i < 8; i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, thread_build, jit), 0);
    for (int i = 0; i < 8; i++) {
        void *result;
        cr_assert(pthread_join(threads[i], &result) == 0 && result);
    }
    jit_destroy(jit);
    cr_assert_eq(compiles(), KERNELS);
}

Test(crowd, eight_threads_compile_each_kernel_once) {
    threads_compile_each_kernel_once();
}

Test(crowd, threads_need_no_folder_to_share_their_work) {
    set("cache_dir", "");
    threads_compile_each_kernel_once();
}

Test(crowd, different_kernels_compile_side_by_side) {
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus) == 0 && CPU_COUNT(&cpus) < 2)
        cr_skip_test("there is only one processor");
    const struct kernel_spec specs[] = {{"first", .defines = "ECHO_IN_PAIRS=1"},
                                        {"second", .defines = "ECHO_IN_PAIRS=1"}};
    cr_assert_eq(build_all(specs, 2), STREW_OK); /* neither ends until both have begun */
}

static bool stopping_build(int unused) {
    (void)unused;
    return build("first", "ECHO_STOP_ONCE=1") == STREW_OK;
}

static pid_t stopped_compiler_start(void) {
    pid_t child = child_start(stopping_build, 0);
    int status;
    cr_assert(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
    return child;
}

Test(crowd, a_stopped_compile_is_repeated_after_the_wait) {
    pid_t child = stopped_compiler_start();
    set("cache_wait_ms", "30");
    cr_expect(stopping_build(0));
    child_kill(child);
    cr_assert_eq(counters.values[COUNTER_CACHE_TIMEOUTS], 1);
    cr_assert_eq(files_match(ENTRIES).count, 1);
}

Test(crowd, a_killed_compile_is_repeated_at_once) {
    child_kill(stopped_compiler_start());
    cr_assert(stopping_build(0));
    cr_assert_eq(counters.values[COUNTER_CACHE_TIMEOUTS], 0);
}
