/* Eight threads on one runtime. It has a plain main, because Criterion does not run under TSan. */
#include <pthread.h>

#include "tests/support/errand.h"
#include "tests/support/require.h"
#include "tests/support/rig.h"

enum { THREADS = 8, ROUNDS = 3, PLACES = 300 };

struct shared {
    struct rig rig;
    int64_t entries;
    pthread_barrier_t start;
    struct errand model; /* what the plan and the groups were made from */
    strew_plan *plan;
    strew_groups *groups;
};

struct worker {
    pthread_t thread;
    struct shared *shared;
    int number;
    void (*task)(const struct worker *worker, strew_stream *stream);
};

/* The first round finds no kernel loaded, so all threads ask for the same ones at once. */
static void call_directly(const struct worker *worker, strew_stream *stream) {
    strew_runtime *runtime = worker->shared->rig.runtime;
    struct errand errand;
    errand_create(&errand, worker->shared->entries + worker->number, PLACES);
    errand_require(&errand, runtime, stream);
    errand_destroy(&errand, runtime);
}

static void run_the_shared_plan(const struct worker *worker, strew_stream *stream) {
    strew_runtime *runtime = worker->shared->rig.runtime;
    struct errand errand;
    errand_create(&errand, worker->shared->entries, PLACES);
    errand.rng.state = worker->number;
    REQUIRE_OK(errand_load(&errand, runtime, stream));
    REQUIRE_OK(errand_spoil(&errand, stream, worker->number));
    strew_buffers buffers = errand_buffers(&errand);
    REQUIRE_OK(strew_plan_run(worker->shared->plan, stream, &buffers));
    strew_status status = strew_stream_sync(stream);
    /* By now every thread has set a message, and each must still see its own. */
    pthread_barrier_wait(&worker->shared->start);
    REQUIRE(status == STREW_ERROR_INDEX && errand_is_reported(&errand, worker->number), "%s",
            strew_last_error());
    REQUIRE_OK(errand_verify(&errand, stream));
    errand_destroy(&errand, runtime);
}

static void use_the_shared_groups(const struct worker *worker, strew_stream *stream) {
    strew_runtime *runtime = worker->shared->rig.runtime;
    struct errand errand; /* draws the same index as the model */
    errand_create(&errand, worker->shared->entries, PLACES);
    errand.call.index = NULL;
    errand.options.groups = worker->shared->groups;
    errand_require(&errand, runtime, stream);
    errand_destroy(&errand, runtime);
}

static void change_settings_between_calls(const struct worker *worker, strew_stream *stream) {
    const struct rig *rig = &worker->shared->rig;
    REQUIRE_OK(strew_runtime_set(rig->runtime, "cpu_threads", worker->number % 2 ? "2" : "3"));
    REQUIRE_OK(
        strew_runtime_set(rig->runtime, "check_pointers", worker->number % 2 ? "on" : "off"));
    uint64_t plans = rig_counter(rig, "plans");
    call_directly(worker, stream);
    REQUIRE(rig_counter(rig, "plans") > plans, "the call was not counted");
}

static void *work(void *argument) {
    const struct worker *worker = argument;
    pthread_barrier_wait(&worker->shared->start);
    for (int round = 0; round < ROUNDS; round++) {
        strew_stream *stream = NULL;
        REQUIRE_OK(strew_stream_create(worker->shared->rig.runtime, &stream));
        worker->task(worker, stream);
        strew_stream_destroy(stream);
    }
    return NULL;
}

static void run_in_all_threads(struct shared *shared,
                               void (*task)(const struct worker *, strew_stream *)) {
    struct worker workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (struct worker){.shared = shared, .number = i, .task = task};
        REQUIRE(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0, "no thread");
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i].thread, NULL);
}

/* The grouped strategy has several kernels and uses scratch memory. */
static void test_device(enum rig_kind kind, int64_t entries) {
    struct shared shared = {.entries = entries};
    struct rig *rig = &shared.rig;
    rig_configure(rig, kind);
    REQUIRE_OK(strew_config_set(rig->config, "strategy", "grouped"));
    REQUIRE_OK(strew_config_set(rig->config, "cpu_strategy", "grouped"));
    REQUIRE_OK(strew_config_set(rig->config, "cpu_always_split", "on"));
    REQUIRE_OK(strew_config_set(rig->config, "cpu_threads", "3"));
    REQUIRE(rig_start(rig), "no %s", rig_name(kind));
    pthread_barrier_init(&shared.start, NULL, THREADS);
    run_in_all_threads(&shared, call_directly);

    errand_create(&shared.model, entries, PLACES);
    REQUIRE_OK(errand_load(&shared.model, rig->runtime, rig->stream));
    REQUIRE_OK(strew_plan_create(rig->runtime, &shared.model.call, &shared.plan));
    REQUIRE_OK(
        strew_groups_create(rig->stream, shared.model.call.index, PLACES, NULL, &shared.groups));
    REQUIRE_OK(strew_stream_sync(rig->stream));
    run_in_all_threads(&shared, run_the_shared_plan);
    run_in_all_threads(&shared, use_the_shared_groups);
    run_in_all_threads(&shared, change_settings_between_calls);

    strew_groups_destroy(shared.groups);
    strew_plan_destroy(shared.plan);
    errand_destroy(&shared.model, rig->runtime);
    pthread_barrier_destroy(&shared.start);
    rig_close(rig);
}

int main(void) {
    test_device(RIG_CPU, 20000);
    test_device(RIG_HOST, 500);
    return 0;
}
