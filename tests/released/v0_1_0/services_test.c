/* Names, settings, the host's callbacks, compiling and the cache, as 0.1.0 declares them. */
#include <strew.h>

#include "tests/released/check.h"
#include "tests/support/folder.h"

#define WORDS(...) ((const char *[]){__VA_ARGS__, NULL})

static strew_config *config;

static bool is_listed(const char *(*name_of)(size_t), const char *name) {
    for (size_t i = 0; name_of(i); i++)
        if (strcmp(name_of(i), name) == 0)
            return true;
    return false;
}

static void names(void) {
    const char **types = WORDS("bool", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f16",
                               "bf16", "f32", "f64", "c64", "c128", "f8e4m3", "f8e5m2");
    for (strew_dtype dtype = STREW_BOOL; *types; dtype++, types++)
        CHECK(strew_dtype_from_name(*types) == dtype && !strcmp(strew_dtype_name(dtype), *types));
    CHECK(strew_dtype_size(STREW_C128) == 16);
    CHECK(strcmp(strew_op_name(STREW_LOG_SOFTMAX), "log-softmax") == 0);
    CHECK(strcmp(strew_reduce_name(STREW_PROD), "prod") == 0);
    CHECK(strcmp(strew_bounds_name(STREW_BOUNDS_WRAP), "wrap") == 0);
    CHECK(strcmp(strew_status_name(STREW_ERROR_NOT_CACHED), "STREW_ERROR_NOT_CACHED") == 0);
    CHECK(strverscmp(strew_version(), STREW_VERSION) >= 0);
    CHECK(is_listed(strew_setting_name, "cache_dir") && *strew_setting_help(0));
}

static void scalars(void) {
    strew_scalar *scalar = FENCED((strew_scalar){0});
    float parts[2];
    REQUIRE_OK(strew_scalar_parse("1-2j", scalar));
    CHECK(scalar->kind == STREW_SCALAR_COMPLEX && scalar->imag == -2);
    REQUIRE_OK(strew_scalar_store(strew_complex(3, 4), STREW_C64, parts));
    CHECK(parts[0] == 3 && parts[1] == 4);
}

static void check_setting(const char *name, const char *given, const char *meant) {
    const char *value, *origin;
    REQUIRE_OK(strew_config_set(config, name, given));
    REQUIRE_OK(strew_config_get(config, name, &value, &origin));
    REQUIRE(!strcmp(value, meant) && !strcmp(origin, "code"), "%s = %s is %s", name, given, value);
}

static void spellings_of_values(void) {
    static const char *const cases[][3] = {
        {"Cache-Only", "YES", "on"},
        {"cache_only", "no", "off"},
        {"cache_only", "true", "on"},
        {"cache_only", "false", "off"},
        {"cache_only", "1", "on"},
        {"cache_only", "0", "off"},
        {"log", "debug", "debug"},
        {"log", "warning", "warning"},
        {"log", "off", "off"},
        {"scratch_limit", "2k", "2KiB"},
        {"scratch_limit", "1.5 GiB", "1536MiB"},
        {"scratch_limit", "3MB", "3000000"},
        {"scratch_limit", "1T", "1TiB"},
        {"scratch_limit", "0 B", "0"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        check_setting(cases[i][0], cases[i][1], cases[i][2]);
    static const char options[] =
        "-lineinfo --generate-line-info -G --device-debug -w --disable-warnings "
        "--extra-device-vectorization --ptxas-options=-v -DA=1 --maxrregcount=64 --dopt=on "
        "--Ofast-compile=min --split-compile=2";
    check_setting("nvrtc_options", options, options);
    check_setting("nvrtc_options", "", "");
    CHECK(strew_config_set(config, "log", "loud") == STREW_ERROR_SETTING);
    REQUIRE_OK(strew_config_load(config, "/dev/null"));
}

static void live_settings_and_counters(strew_runtime *runtime) {
    for (const char **name =
             WORDS("log", "deterministic", "check_pointers", "scratch_limit", "strategy",
                   "block_threads", "wide_offsets", "cooperative_launch", "cpu_strategy",
                   "cpu_threads", "cpu_huge_pages", "cache_max_bytes", "cache_max_entries",
                   "cache_wait_ms", "cache_only", "dump_dir", "manifest_file");
         *name; name++) {
        const char *value;
        REQUIRE_OK(strew_config_get(config, *name, &value, NULL));
        REQUIRE_OK(strew_runtime_set(runtime, *name, value));
    }
    for (const char **name =
             WORDS("plans", "launches", "kernels_loaded", "scratch_allocations", "compiles",
                   "cache_hits", "cache_misses", "cache_stores", "cache_evictions", "cache_damaged",
                   "cache_errors", "cache_timeouts");
         *name; name++) {
        REQUIRE_OK(strew_runtime_counter(runtime, *name, &(uint64_t){0}));
        CHECK(is_listed(strew_counter_name, *name));
    }
}

struct tally {
    size_t lines, acquired, released, tasks, kernels, entries;
    uint64_t bytes;
};

static void count_line(void *tally, strew_log_level level, const char *line) {
    __atomic_fetch_add(&((struct tally *)tally)->lines, level == STREW_LOG_INFO && *line,
                       __ATOMIC_RELAXED);
}

static void *acquire(void *tally, size_t bytes, void *cuda_stream) {
    CHECK(!cuda_stream);
    ((struct tally *)tally)->acquired += bytes;
    return malloc(bytes);
}

static void release(void *tally, void *memory, size_t bytes, void *cuda_stream) {
    CHECK(!cuda_stream);
    ((struct tally *)tally)->released += bytes;
    free(memory);
}

static void run_backwards(void *tally, strew_task_fn *task, void *context, size_t count) {
    ((struct tally *)tally)->tasks += count;
    while (count > 0)
        task(context, --count);
}

/* A mean that is large enough to want both scratch and threads. */
static void host_callbacks(struct tally *tally) {
    enum { ENTRIES = 1 << 20, PLACES = 4 };
    static float updates[ENTRIES], means[PLACES], copy[PLACES];
    static int32_t ids[ENTRIES];
    for (int i = 0; i < ENTRIES; i++)
        updates[i] = (float)(ids[i] = i % PLACES);
    strew_config_set_allocator(config, acquire, release, tally);
    strew_config_set_parallel_for(config, run_backwards, tally);
    REQUIRE_OK(strew_config_set(config, "cpu_threads", "2"));

    strew_runtime *runtime;
    strew_stream *stream;
    REQUIRE_OK(strew_runtime_create("cpu", config, &runtime));
    CHECK(strcmp(strew_runtime_device(runtime), "cpu") == 0 && *strew_runtime_description(runtime));
    live_settings_and_counters(runtime);
    REQUIRE_OK(strew_stream_wrap(runtime, NULL, &stream));
    CHECK(!strew_stream_native(stream));
    REQUIRE_OK(strew_scatter(stream, &STREW_TENSOR(means, STREW_F32, PLACES), NULL,
                             &STREW_TENSOR(ids, STREW_I32, ENTRIES),
                             &STREW_TENSOR(updates, STREW_F32, ENTRIES),
                             &STREW_OPTIONS(.reduce = STREW_MEAN)));
    REQUIRE_OK(strew_copy(stream, copy, means, sizeof means));
    REQUIRE_OK(strew_stream_sync(stream));
    CHECK_VALUES(copy, float, 0, 1, 2, 3);
    strew_stream_destroy(stream);
    strew_runtime_destroy(runtime);
    CHECK(tally->tasks > 0 && tally->acquired > 0 && tally->released == tally->acquired);
}

static void note_progress(void *tally, size_t done, size_t total) {
    CHECK(done <= total);
    ((struct tally *)tally)->kernels = done;
}

static void count_entry(void *user, const strew_cache_entry *entry) {
    struct tally *tally = user;
    CHECK(access(entry->path, R_OK) == 0 && strstr(entry->label, "sm_90") &&
          strstr(entry->maker, "nvrtc"));
    CHECK(!entry->damage && entry->last_used > 0 && !entry->read_only);
    tally->entries++;
    tally->bytes += entry->bytes;
}

static void compile_and_tidy(struct tally *tally) {
    char folder[PATH_MAX];
    folder_create(folder);
    strew_config_set_logger(config, count_line, tally);
    REQUIRE_OK(strew_config_set(config, "log", "info"));
    REQUIRE_OK(strew_config_set(config, "cache_dir", folder));
    REQUIRE_OK(strew_config_set(config, "nvrtc_library", "tests/jit/libecho13.so"));

    strew_runtime *runtime;
    REQUIRE_OK(strew_runtime_create("sm_90", config, &runtime));
    REQUIRE_OK(strew_compile(runtime, WORDS("gather data=f32[9] index=i64[5]"), 1,
                             STREW_COMPILE_EXACT, note_progress, tally));
    strew_runtime_destroy(runtime);
    REQUIRE_OK(strew_cache_list(config, count_entry, tally));
    CHECK(tally->kernels > 0 && tally->entries == tally->kernels && tally->lines > 0);

    uint64_t entries, bytes;
    REQUIRE_OK(strew_cache_prune(config, &entries, &bytes));
    CHECK(entries == 0 && bytes == 0);
    REQUIRE_OK(strew_cache_clear(config, &entries, &bytes));
    CHECK(entries == tally->entries && bytes == tally->bytes);
    folder_remove(folder);
}

int main(void) {
    struct tally tally = {0};
    REQUIRE_OK(strew_config_create(STREW_CONFIG_NO_FILE | STREW_CONFIG_NO_ENVIRONMENT, &config));
    names();
    scalars();
    spellings_of_values();
    host_callbacks(&tally);
    compile_and_tidy(&tally);
    strew_config_destroy(config);
    return 0;
}
