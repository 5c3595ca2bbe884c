/* Machines whose driver or NVRTC is missing, old or broken. */
#include <criterion/criterion.h>
#include <cuda.h>
#include <string.h>

#include "tests/support/errand.h"
#include "tests/support/require.h"
#include "tests/support/rig.h"

static struct rig rig;
static struct errand errand;

static void set_up(void) {
    rig_configure(&rig, RIG_HOST);
    rig_use_empty_cache(&rig);
    REQUIRE_OK(strew_config_set(rig.config, "strategy", "small"));
    errand_create(&errand, 40, 20);
}

static void tear_down(void) {
    errand_destroy(&errand, rig.runtime);
    rig_close(&rig);
}

TestSuite(machine, .init = set_up, .fini = tear_down);

/* Goes on as a new process would, with nothing but the disk cache. */
static void restart(void) {
    errand_destroy(&errand, rig.runtime);
    strew_stream_destroy(rig.stream);
    strew_runtime_destroy(rig.runtime);
    errand_create(&errand, 40, 20);
    cr_assert(rig_start(&rig));
    REQUIRE_OK(errand_load(&errand, rig.runtime, rig.stream));
}

static void expect_work(void) {
    errand_require(&errand, rig.runtime, rig.stream);
}

static void fill_cache(void) {
    restart();
    expect_work();
    cr_assert_gt(rig_counter(&rig, "compiles"), 0);
}

static void expect_failure(strew_status status, strew_status wanted, const char *words) {
    cr_expect_eq(status, wanted, "it gave %s", strew_status_name(status));
    cr_expect(strstr(strew_last_error(), words), "no \"%s\" in: %s", words, strew_last_error());
}

static void fail_next(const char *function, CUresult result) {
    rig.host->fault = (struct host_fault){.countdown = 1, .function = function, .result = result};
}

static void expect_no_device(const char *words) {
    struct host_fault fault = rig.host->fault;
    expect_failure(strew_runtime_create("cuda", rig.config, &rig.runtime), STREW_ERROR_NO_DEVICE,
                   words);
    cr_expect_null(rig.runtime);
    rig.host->fault = fault;
    REQUIRE_OK(strew_runtime_create("auto", rig.config, &rig.runtime));
    cr_expect_str_eq(strew_runtime_device(rig.runtime), "cpu");
}

Test(machine, without_a_driver_cuda_fails_and_auto_takes_the_cpu) {
    REQUIRE_OK(strew_config_set(rig.config, "cuda_library", "/no/such/libcuda.so.1"));
    expect_no_device("/no/such/libcuda.so.1");
}

Test(machine, another_library_is_no_driver) {
    REQUIRE_OK(strew_config_set(rig.config, "cuda_library", "libm.so.6"));
    expect_no_device("libm.so.6");
}

Test(machine, a_driver_that_lacks_a_function_is_no_driver) {
    fail_next("get_proc_address", 0);
    expect_no_device("cuInit");
}

Test(machine, a_driver_without_a_card_is_no_device) {
    fail_next("init", CUDA_ERROR_NO_DEVICE);
    expect_no_device("CUDA_ERROR_NO_DEVICE");
}

Test(machine, a_second_card_that_is_not_there_is_named) {
    expect_failure(strew_runtime_create("cuda:1", rig.config, &rig.runtime), STREW_ERROR_NO_DEVICE,
                   "1");
}

Test(machine, without_nvrtc_a_cold_call_fails_and_a_cached_one_works) {
    fill_cache();
    REQUIRE_OK(strew_config_set(rig.config, "nvrtc_library", "/no/such/libnvrtc.so"));
    restart();
    errand.options.reduce = STREW_MAX;
    expect_failure(strew_run(rig.stream, &errand.call), STREW_ERROR_COMPILER,
                   "/no/such/libnvrtc.so");
    errand.options.reduce = STREW_SUM;
    expect_work();
}

Test(machine, an_nvrtc_older_than_the_card_makes_ptx) {
    rig.host->card.sm = 120;
    rig.host->nvrtc_version = 12040;
    rig.host->nvrtc_highest_sm = 90;
    fill_cache();
    restart();
    expect_work();
    cr_expect_eq(rig_counter(&rig, "compiles"), 0);
}

Test(machine, ptx_that_is_newer_than_the_driver_fails_with_both_versions) {
    rig.host->card.sm = 100;
    rig.host->driver_version = 12040;
    rig.host->nvrtc_version = 12060;
    rig.host->nvrtc_highest_sm = 90;
    restart();
    expect_failure(strew_run(rig.stream, &errand.call), STREW_ERROR_COMPILER, "12.4");
    expect_failure(strew_run(rig.stream, &errand.call), STREW_ERROR_COMPILER, "12.6");
}

Test(machine, a_cached_image_that_the_driver_refuses_is_compiled_again) {
    fill_cache();
    restart();
    fail_next("module_load", CUDA_ERROR_INVALID_IMAGE);
    expect_work();
    cr_expect_eq(rig_counter(&rig, "compiles"), 1);
    cr_expect_eq(rig_counter(&rig, "cache_stores"), 1);
}

static void expect_dead_context(strew_status status) {
    expect_failure(status, STREW_ERROR_CONTEXT_LOST, "CUDA_ERROR_ILLEGAL_ADDRESS");
    void *memory = NULL;
    cr_expect_eq(strew_run(rig.stream, &errand.call), STREW_ERROR_CONTEXT_LOST);
    cr_expect_eq(strew_stream_sync(rig.stream), STREW_ERROR_CONTEXT_LOST);
    cr_expect_eq(strew_alloc(rig.runtime, 1, &memory), STREW_ERROR_CONTEXT_LOST);
}

Test(machine, a_sticky_error_ends_the_context_and_a_new_runtime_works) {
    fill_cache();
    REQUIRE_OK(strew_run(rig.stream, &errand.call));
    fail_next("stream_sync", CUDA_ERROR_ILLEGAL_ADDRESS);
    expect_dead_context(strew_stream_sync(rig.stream));
    restart();
    expect_work();
}

Test(machine, a_sticky_error_during_a_load_evicts_nothing) {
    fill_cache();
    restart();
    fail_next("module_load", CUDA_ERROR_ILLEGAL_ADDRESS);
    expect_dead_context(strew_run(rig.stream, &errand.call));
    cr_expect_eq(rig_counter(&rig, "compiles"), 0);
    restart();
    expect_work();
    cr_expect_eq(rig_counter(&rig, "compiles"), 0);
}

Test(machine, every_error_that_ends_a_process_counts_as_a_lost_context) {
    static const int results[] = {226, 721, 810, 911};
    fill_cache();
    for (size_t i = 0; i < sizeof results / sizeof *results; i++) {
        fail_next("stream_sync", (CUresult)results[i]);
        cr_expect_eq(strew_stream_sync(rig.stream), STREW_ERROR_CONTEXT_LOST, "%d", results[i]);
        restart();
    }
}

Test(machine, host_memory_that_the_device_maps_elsewhere_is_used_at_that_address) {
    static _Alignas(16) float unmapped[40][ERRAND_WIDTH];
    fill_cache();
    REQUIRE_OK(errand_load(&errand, rig.runtime, rig.stream));
    strew_tensor *updates = &errand.tensors[ERRAND_UPDATES];
    rig.host->mapped = updates->data;
    rig.host->registered = updates->data = unmapped;
    REQUIRE_OK(strew_run(rig.stream, &errand.call));
    updates->data = rig.host->mapped;
    REQUIRE_OK(errand_verify(&errand, rig.stream));
}
