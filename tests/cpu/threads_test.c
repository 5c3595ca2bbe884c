/* Which threads do the work, and that no result depends on it. */
#include <criterion/criterion.h>
#include <dirent.h>
#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/cpu/fixture.h"
#include "tests/support/rng.h"

TestSuite(threads, .timeout = 120);

static int threads_alive(void) {
    DIR *tasks = opendir("/proc/self/task");
    REQUIRE(tasks, "no /proc");
    int count = 0;
    for (struct dirent *task; (task = readdir(tasks));)
        count += task->d_name[0] != '.';
    closedir(tasks);
    return count;
}

/* A joined thread stays in /proc for a moment. */
static bool threads_settle_at(int count) {
    for (int attempt = 0; attempt < 5000 && threads_alive() != count; attempt++)
        usleep(1000);
    return threads_alive() == count;
}

static struct sum large_sum(void) {
    return sum_create(1000, 20000, 32);
}

static int threads_started_by(struct sum sum, int setting) {
    int before = threads_alive();
    struct cpu cpu = cpu_open(setting);
    cr_expect(sum_is_right(&sum, cpu.stream));
    int started = threads_alive() - before;
    cpu_close(cpu);
    sum_destroy(&sum);
    cr_expect(threads_settle_at(before), "threads outlived their runtime");
    return started;
}

Test(threads, a_small_call_stays_on_the_caller) {
    cr_expect_eq(threads_started_by(sum_create(10, 100, 4), 8), 0);
}

Test(threads, the_setting_counts_the_caller) {
    cr_expect_eq(threads_started_by(large_sum(), 1), 0);
    cr_expect_eq(threads_started_by(large_sum(), 3), 2);
}

Test(threads, the_default_follows_the_affinity_mask) {
    cpu_set_t mask;
    cr_assert_eq(sched_getaffinity(0, sizeof mask, &mask), 0);
    cr_expect_eq(threads_started_by(large_sum(), 0) > 0, CPU_COUNT(&mask) > 1);

    CPU_ZERO(&mask);
    CPU_SET(sched_getcpu(), &mask);
    cr_assert_eq(sched_setaffinity(0, sizeof mask, &mask), 0);
    cr_expect_eq(threads_started_by(large_sum(), 0), 0);
}

struct bystander {
    strew_runtime *runtime;
    atomic_bool has_run;
    atomic_bool should_stop;
};

static void *bystander_main(void *argument) {
    struct bystander *bystander = argument;
    struct sum sum = sum_create(10, 100, 1);
    strew_stream *stream = NULL;
    REQUIRE_OK(strew_stream_create(bystander->runtime, &stream));
    while (!bystander->should_stop) {
        REQUIRE(sum_is_right(&sum, stream), "in the parent");
        bystander->has_run = true;
    }
    strew_stream_destroy(stream);
    sum_destroy(&sum);
    return NULL;
}

static void expect_child_to_pass(pid_t child) {
    int status = -1;
    cr_assert_eq(waitpid(child, &status, 0), child);
    cr_expect_eq(status, 0);
}

/* Another thread keeps the pool's lock and list in use while the process forks. */
Test(threads, a_forked_child_gets_threads_of_its_own) {
    struct cpu cpu = cpu_open(3);
    cpu_force(cpu, "grouped");
    struct sum sum = sum_create(100, 1000, 4);
    cr_assert(sum_is_right(&sum, cpu.stream));
    struct bystander bystander = {.runtime = cpu.runtime};
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, bystander_main, &bystander), 0);
    while (!bystander.has_run)
        sched_yield();

    for (int round = 0; round < 20; round++) {
        pid_t child = fork();
        if (child == 0) {
            alarm(60);
            _exit(!(sum_is_right(&sum, cpu.stream) && threads_alive() == 3));
        }
        expect_child_to_pass(child);
    }
    bystander.should_stop = true;
    pthread_join(thread, NULL);
    cpu_close(cpu);
    sum_destroy(&sum);
}

Test(threads, a_forked_child_can_destroy_the_runtime) {
    struct cpu cpu = cpu_open(3);
    struct sum sum = large_sum();
    cr_assert(sum_is_right(&sum, cpu.stream));
    pid_t child = fork();
    if (child == 0)
        alarm(60);
    cpu_close(cpu);
    sum_destroy(&sum);
    if (child == 0)
        _exit(0);
    expect_child_to_pass(child);
}

Test(threads, the_hosts_parallel_for_replaces_the_pool) {
    int before = threads_alive();
    size_t most_tasks = 0;
    strew_config *config = cpu_config(4);
    strew_config_set_parallel_for(config, run_backwards, &most_tasks);
    struct cpu cpu = cpu_open_with(config);
    struct sum sum = large_sum();
    cr_expect(sum_is_right(&sum, cpu.stream));
    cr_expect_eq(most_tasks, 4);
    cr_expect_eq(threads_alive(), before);
    cpu_close(cpu);
    sum_destroy(&sum);
}

/* Sums of these round, so their order shows. Leaves one thread's result in `expected`. */
static struct sum inexact_sum(int64_t entries) {
    struct sum sum = sum_create(40, entries, 3);
    struct rng rng = {2};
    for (int64_t i = 0; i < entries * 3; i++)
        sum.updates[i] = (float)(rng_fraction(&rng) - 0.5);
    struct cpu cpu = cpu_open(1);
    REQUIRE_OK(sum_run(&sum, cpu.stream, true));
    memcpy(sum.expected, sum.out, sizeof(float[40][3]));
    cpu_close(cpu);
    return sum;
}

static void expect_same_bits(const struct sum *sum, int threads) {
    struct cpu cpu = cpu_open(threads);
    cpu_force(cpu, "grouped");
    REQUIRE_OK(sum_run(sum, cpu.stream, true));
    cr_expect_arr_eq(sum->out, sum->expected, sizeof(float[40][3]), "with %d threads", threads);
    cpu_close(cpu);
}

/* The long group is cut every 64 entries in the first, and every 4096 in the second. */
Test(threads, deterministic_bits_ignore_the_thread_count) {
    for (int64_t entries = 6000; entries <= 600000; entries *= 100) {
        struct sum sum = inexact_sum(entries);
        for (int threads = 2; threads <= 17; threads += 5)
            expect_same_bits(&sum, threads);
        sum_destroy(&sum);
    }
}

Test(threads, the_callers_rounding_mode_is_ignored_and_kept) {
    struct sum sum = inexact_sum(6000);
    cr_assert_eq(fesetround(FE_UPWARD), 0);
    expect_same_bits(&sum, 1);
    expect_same_bits(&sum, 4);
    volatile float one = 1, tiny = 1e-30f;
    cr_expect_gt(one + tiny, 1);
    sum_destroy(&sum);
}

#if defined(__x86_64__)
Test(threads, subnormals_survive_a_caller_that_flushes_them) {
    const unsigned flush_and_read_as_zero = 0x8040;
    struct sum sum = sum_create(1, 1000, 1);
    for (int e = 0; e < 1000; e++)
        sum.updates[e] = 0x1p-149f;
    sum.expected[0] = 1000 * 0x1p-149f;
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | flush_and_read_as_zero);
    struct cpu cpu = cpu_open(4);
    cpu_force(cpu, "private");
    cr_expect(sum_is_right(&sum, cpu.stream));
    cr_expect_eq(__builtin_ia32_stmxcsr() & flush_and_read_as_zero, flush_and_read_as_zero);
    cpu_close(cpu);
    sum_destroy(&sum);
}
#endif
