#include "tests/cpu/fixture.h"

#include <string.h>

#include "tests/support/rng.h"

strew_config *cpu_config(int threads) {
    strew_config *config = NULL;
    char count[16];
    (void)snprintf(count, sizeof count, "%d", threads);
    REQUIRE_OK(strew_config_create(STREW_CONFIG_NO_FILE | STREW_CONFIG_NO_ENVIRONMENT, &config));
    REQUIRE_OK(strew_config_set(config, "cpu_threads", count));
    return config;
}

struct cpu cpu_open_with(strew_config *config) {
    struct cpu cpu;
    REQUIRE_OK(strew_runtime_create("cpu", config, &cpu.runtime));
    REQUIRE_OK(strew_stream_create(cpu.runtime, &cpu.stream));
    strew_config_destroy(config);
    return cpu;
}

struct cpu cpu_open(int threads) {
    return cpu_open_with(cpu_config(threads));
}

void cpu_close(struct cpu cpu) {
    strew_stream_destroy(cpu.stream);
    strew_runtime_destroy(cpu.runtime);
}

void cpu_set(struct cpu cpu, const char *name, const char *value) {
    REQUIRE_OK(strew_runtime_set(cpu.runtime, name, value));
}

void cpu_force(struct cpu cpu, const char *strategy) {
    cpu_set(cpu, "cpu_strategy", strategy);
    cpu_set(cpu, "cpu_always_split", *strategy ? "on" : "off");
}

void run_backwards(void *most_tasks, strew_task_fn *task, void *context, size_t count) {
    if (most_tasks && count > *(size_t *)most_tasks)
        *(size_t *)most_tasks = count;
    while (count > 0)
        task(context, --count);
}

struct sum sum_create(int64_t places, int64_t entries, int64_t width) {
    struct sum sum = {
        .out_shape = {places, width},
        .updates_shape = {entries, width},
        .out = require_memory(places * width, sizeof(float)),
        .updates = require_memory(entries * width, sizeof(float)),
        .expected = require_memory(places * width, sizeof(float)),
        .index = require_memory(entries, sizeof(int64_t)),
    };
    struct rng rng = {1};
    for (int64_t e = 0; e < entries; e++) {
        sum.index[e] = rng_one_in(&rng, 2) ? places / 3 : rng_below(&rng, places);
        for (int64_t j = 0; j < width; j++) {
            sum.updates[e * width + j] = (float)rng_between(&rng, -8, 8);
            sum.expected[sum.index[e] * width + j] += sum.updates[e * width + j];
        }
    }
    return sum;
}

void sum_destroy(struct sum *sum) {
    free(sum->out);
    free(sum->updates);
    free(sum->expected);
    free(sum->index);
}

static size_t sum_out_bytes(const struct sum *sum) {
    return sum->out_shape[0] * sum->out_shape[1] * sizeof(float);
}

strew_status sum_run(const struct sum *sum, strew_stream *stream, bool deterministic) {
    strew_tensor out = {.data = sum->out, .dtype = STREW_F32, .rank = 2, .shape = sum->out_shape};
    strew_tensor index = {
        .data = sum->index, .dtype = STREW_I64, .rank = 1, .shape = sum->updates_shape};
    strew_tensor updates = {
        .data = sum->updates, .dtype = STREW_F32, .rank = 2, .shape = sum->updates_shape};
    memset(sum->out, 0x55, sum_out_bytes(sum));
    return strew_scatter(stream, &out, NULL, &index, &updates,
                         &STREW_OPTIONS(.reduce = STREW_SUM, .deterministic = deterministic));
}

bool sum_is_right(const struct sum *sum, strew_stream *stream) {
    return sum_run(sum, stream, false) == STREW_OK && strew_stream_sync(stream) == STREW_OK &&
           memcmp(sum->out, sum->expected, sum_out_bytes(sum)) == 0;
}
