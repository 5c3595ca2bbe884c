/* The shared library, loaded and unloaded as a plug-in would be. This program does not link it. */
#include <criterion/criterion.h>
#include <dirent.h>
#include <dlfcn.h>
#include <unistd.h>

#include "strew.h"
#include "tests/host_driver/control.h"
#include "tests/support/folder.h"

#define LIBRARY "./libstrew.so.0"
#define HOST_DRIVER "tests/host_driver/libhost_driver.so"

#define CALL(function, ...) ((__typeof__(&(function)))dlsym(library, #function))(__VA_ARGS__)
#define CALL_OK(function, ...)                                                                     \
    cr_assert_eq(CALL(function, __VA_ARGS__), STREW_OK, "%s", CALL(strew_last_error))

static void *library;

static int count_entries(const char *path) {
    DIR *folder = opendir(path);
    cr_assert_not_null(folder);
    int count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

/* A joined thread may stay listed for a moment. */
static int count_threads(int expected) {
    for (int tries = 0; tries < 1000 && count_entries("/proc/self/task") != expected; tries++)
        usleep(1000);
    return count_entries("/proc/self/task");
}

/* Gathers element 0 of a table, whose value is 0, into all elements after it. */
static void gather_zeros(strew_runtime *runtime, strew_stream *stream, int64_t count) {
    void *memory = NULL;
    CALL_OK(strew_alloc, runtime, (count + 1) * sizeof(int32_t), &memory);
    int32_t *words = memory;
    int32_t last = 1;
    CALL_OK(strew_copy, stream, words, &(int32_t){0}, sizeof last);
    CALL_OK(strew_copy, stream, words + count, &last, sizeof last);
    strew_tensor table = {.data = words, .dtype = STREW_I32, .rank = 1, .shape = &(int64_t){1}};
    strew_tensor out = {.data = words + 1, .dtype = STREW_I32, .rank = 1, .shape = &count};
    strew_tensor index = out;
    index.data = words;
    index.strides = &(int64_t){0};
    CALL_OK(strew_gather, stream, &out, &table, &index, NULL);
    CALL_OK(strew_copy, stream, &last, words + count, sizeof last);
    CALL_OK(strew_stream_sync, stream);
    cr_assert_eq(last, 0);
    CALL(strew_free, runtime, memory);
}

static void load_work_and_unload(const char *device, const char *cache, int64_t count) {
    library = dlopen(LIBRARY, RTLD_NOW);
    cr_assert_not_null(library, "%s", dlerror());
    strew_config *config = NULL;
    strew_runtime *runtime = NULL;
    strew_stream *stream = NULL;
    CALL_OK(strew_config_create, STREW_CONFIG_NO_FILE | STREW_CONFIG_NO_ENVIRONMENT, &config);
    const char *settings[][2] = {{"cache_dir", cache},
                                 {"cuda_library", HOST_DRIVER},
                                 {"nvrtc_library", HOST_DRIVER},
                                 {"cpu_always_split", "on"},
                                 {"cpu_threads", "3"}};
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        CALL_OK(strew_config_set, config, settings[i][0], settings[i][1]);
    CALL_OK(strew_runtime_create, device, config, &runtime);
    CALL_OK(strew_stream_create, runtime, &stream);
    gather_zeros(runtime, stream, count);
    CALL(strew_stream_destroy, stream);
    CALL(strew_runtime_destroy, runtime);
    CALL(strew_config_destroy, config);
    dlclose(library);
    cr_assert_null(dlopen(LIBRARY, RTLD_NOW | RTLD_NOLOAD), "the library stayed loaded");
}

static void cycle(const char *device, int64_t count) {
    char cache[PATH_MAX];
    folder_create(cache);
    int threads = count_entries("/proc/self/task");
    int files = count_entries("/proc/self/fd");
    for (int i = 0; i < 100; i++)
        load_work_and_unload(device, cache, count);
    cr_expect_eq(count_threads(threads), threads);
    cr_expect_eq(count_entries("/proc/self/fd"), files);
    folder_remove(cache);
}

Test(unload, a_hundred_times_on_the_cpu_leave_no_thread_or_file) {
    cycle("cpu", 100000);
}

Test(unload, a_hundred_times_on_cuda_leave_nothing_in_the_driver) {
    cycle("cuda", 100);
    const struct host_control *control = dlsym(dlopen(HOST_DRIVER, RTLD_NOW), "host_control");
    cr_expect_null(control->find_leak());
}
